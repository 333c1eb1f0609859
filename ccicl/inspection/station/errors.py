"""What a station refuses, beside bad pictures. Each has a status of its own in app.py."""

from ccicl_core.errors import CciclError


class MissingError(CciclError):
    """There is no such criterion, verdict, picture or correction."""


class ConflictError(CciclError):
    """Someone else has marked the part otherwise."""


class StoreError(CciclError):
    """Verdicts cannot be stored or read."""
