"""Any container in, typed columns out. Every input error is worded here."""
