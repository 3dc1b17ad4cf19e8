"""Registration to a screen whose content changes. docs/registration.md has the method."""

from .offset import find_offset
from .registrar import ScreenRegistrar

__all__ = ["ScreenRegistrar", "find_offset"]
