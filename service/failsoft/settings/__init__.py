"""What an operator can set, its defaults, and how files and `--set` options are read."""

from failsoft.settings.loading import build_settings, load_settings, read_layers
from failsoft.settings.providers import OperationSettings, ProviderSettings
from failsoft.settings.schema import Settings

__all__ = [
    "OperationSettings",
    "ProviderSettings",
    "Settings",
    "build_settings",
    "load_settings",
    "read_layers",
]
