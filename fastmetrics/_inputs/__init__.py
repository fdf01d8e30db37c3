"""Any container in, typed columns out; and the checks of options."""
