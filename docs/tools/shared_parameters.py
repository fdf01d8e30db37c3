"""A Griffe extension that fills in the shared parameters, as `documented` does at import.

mkdocstrings reads the source without running it, so the integrations' libraries are not needed.
"""

import re
from pkgutil import resolve_name
from types import SimpleNamespace

import griffe

CHOICES = re.compile(r"^(\w+ : )\{(.*)\}", re.MULTILINE)


class SharedParameters(griffe.Extension):
    def on_object(self, *, obj, **_):
        if not obj.docstring:
            return
        holder = SimpleNamespace(__doc__=obj.docstring.value)
        if (decorator := obj.module.members.get("documented")) is not None:
            resolve_name(decorator.target_path if decorator.is_alias else decorator.path)(holder)
        # Griffe would take the first of the choices for the default, and the hyphen for a minus.
        text = CHOICES.sub(lambda at: at[1] + at[2].replace(", ", " or "), holder.__doc__)
        obj.docstring.value = text.replace("array-like", "array\N{NON-BREAKING HYPHEN}like")
