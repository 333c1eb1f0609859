"""The one error that installing or running an engine raises."""


class EngineError(Exception):
    """An engine cannot be installed, started or finished. The message says why."""
