"""Chooses the backend that an --endpoint names."""

from ccicl_core.commands import FUNCTION
from ccicl_core.vision.methods import METHODS
from eval_client.backends.batch import BatchBackend
from eval_client.backends.chat import ChatBackend
from eval_client.backends.function import FunctionBackend
from eval_client.backends.method import MethodBackend
from eval_client.backends.predictions import PredictionsBackend
from eval_client.backends.protocol import Backend, BackendOptions


def open_backend(options: BackendOptions) -> Backend:
    """It sends and loads nothing yet. Raises ValueError for options that the backend does not take."""
    if options.predictions:
        return PredictionsBackend(options, options.predictions)
    if any(name.startswith(FUNCTION) for name in options.endpoint):
        return FunctionBackend(options)
    if methods := [name for name in map(str.lower, options.endpoint) if name in METHODS]:
        return MethodBackend(options, methods[0])
    return BatchBackend(options) if options.batch else ChatBackend(options)
