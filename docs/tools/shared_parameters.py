"""A Griffe extension that fills in the shared parameters, as `documented` does at import.

mkdocstrings reads the source without running it, so the integrations' libraries are not needed.
"""

import re
from pkgutil import resolve_name
from types import SimpleNamespace

import griffe

# Griffe takes the first of a set of choices for the default, unless the braces are dropped.
CHOICES = re.compile(r"^(\w+ : )\{(.*)\}", re.MULTILINE)


class SharedParameters(griffe.Extension):
    def on_object(self, *, obj, **_):
        if not obj.docstring:
            return
        holder = SimpleNamespace(__doc__=obj.docstring.value)
        if (decorator := obj.module.members.get("documented")) is not None:
            resolve_name(decorator.target_path if decorator.is_alias else decorator.path)(holder)
        obj.docstring.value = CHOICES.sub(r"\1\2", holder.__doc__)
