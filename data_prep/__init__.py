"""From source images and videos to rows: samples, criteria, episodes, the prompt and media."""

from typing import TYPE_CHECKING

from ccicl_core.commands import lazy_exports
from ccicl_core.errors import DataError

__all__ = ["DataError", "build"]

if TYPE_CHECKING:
    from data_prep.building.builder import build
else:
    __getattr__ = lazy_exports(__name__, {"build": "building.builder"})
