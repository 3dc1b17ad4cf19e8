"""pylsl, which only the extra `lsl` brings."""

from importlib import import_module
from types import ModuleType

from ....client.protocol.errors import GazedError


def load_pylsl(setting: str) -> ModuleType:
    """Return pylsl, or raise a GazedError that names the `setting` that needs it."""
    try:
        return import_module("pylsl")
    except (ImportError, RuntimeError) as error:  # The latter is pylsl's word for a missing liblsl.
        raise GazedError(f"{setting} needs pylsl ({error}): run `pip install '.[lsl]'` in gazed's checkout") from None
