"""What can go wrong while asking a model."""

from ccicl_core.errors import EvalError


class ServerDown(EvalError):
    """One server does not answer for a model any more. Its replicas may."""


class RequestError(Exception):
    """One request got no answer. It is neither logged nor scored, and is asked again on resume."""


class TransientError(RequestError):
    """A failure that may pass: a rate limit, a server error, a time-out or a broken connection."""

    def __init__(self, message: str, retry_after: float = 0, status: int | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.status = status

    @property
    def is_rate_limit(self) -> bool:
        return self.status == 429 or self.retry_after > 0


class TimedOut(TransientError):
    """The request was sent, and no reply came in time."""


class Unreachable(TransientError):
    """No connection could be made."""


class DoesNotFit(RequestError):
    """The row is too large for a server that works."""


class TooManyImages(DoesNotFit):
    def __init__(self, message: str, most: int) -> None:
        super().__init__(message)
        self.most = most


class TooLong(DoesNotFit):
    """The row does not fit the model. The counts are the server's, where it gives them."""

    def __init__(self, message: str, tokens: int | None, limit: int | None, *, at_least: bool = False) -> None:
        super().__init__(message)
        self.tokens = tokens
        self.limit = limit
        self.at_least = at_least  # vLLM stops counting just past its limit.


class FieldRefused(RequestError):
    """The server does not take a field that the answer can do without."""

    def __init__(self, message: str, field: str, *, names_a_cap: bool = False) -> None:
        super().__init__(message)
        self.field = field
        self.names_a_cap = names_a_cap


class Blocked(RequestError):
    """A safety filter refused the prompt. That is the provider's answer, and asking again would not change it."""
