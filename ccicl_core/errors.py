"""The errors that a user can act on. Each message names the file or server, and the cause."""


class CciclError(Exception):
    """A command prints these as one line, with no traceback."""


class DataError(CciclError):
    """A spec, source or row file cannot be used."""


class EvalError(CciclError):
    """An evaluation cannot go on. The answers so far are in the log."""


class EngineError(CciclError):
    """swift or vLLM cannot be installed, started or finished."""


FAILURES = (CciclError, OSError)


def first_cause(message: str) -> str:
    """Its first line, with the next if that only opens a list."""
    first, second, *_ = *message.splitlines(), "", ""
    return f"{first} {second.strip(' -')}".strip() if first.endswith(":") else first
