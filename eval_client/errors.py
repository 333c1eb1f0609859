"""What can go wrong while asking a model."""


class EvalError(Exception):
    """The run cannot go on. The answers so far are in the log."""


class RequestError(Exception):
    """One request got no answer. It is neither logged nor scored, and is asked again on resume."""


class TransientError(RequestError):
    """A failure that may pass: a rate limit, a server error, a time-out or a broken connection."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after
