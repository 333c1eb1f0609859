"""From source images and videos to rows: samples, criteria, episodes, the prompt and media."""

from typing import TYPE_CHECKING

from ccicl_core.errors import DataError

__all__ = ["DataError", "build"]

if TYPE_CHECKING:
    from data_prep.building.builder import build
else:

    def __getattr__(name: str) -> object:
        """The builder is loaded on first use, so that a client which only reads rows starts without it."""
        if name != "build":
            raise AttributeError(f"module 'data_prep' has no attribute '{name}'")
        from data_prep.building.builder import build

        return build
