"""An attribute that is computed when it is first used."""

from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    cached = cached_property
else:

    class cached(cached_property):
        """Without the lock by which Python 3.11 makes all instances wait for each other."""

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))
