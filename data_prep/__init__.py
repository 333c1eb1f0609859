"""From source images to rows: samples, criteria, episodes, the prompt and media."""

from data_prep.builder import build
from data_prep.errors import DataError

__all__ = ["DataError", "build"]
