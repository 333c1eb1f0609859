"""A backend is whatever answers questions: a server, a batch, or a method or user's function in this process.

To add a method, write a module here with a subclass of `LocalMethod`, and add its line to METHODS. This module loads
none of them, so that --help is quick.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from ccicl_core.commands import FUNCTION

if TYPE_CHECKING:
    from eval_client.backends.protocol import Backend, BackendOptions

# By the name that --endpoint takes in place of a URL
METHODS = {
    "nearest-shot": "eval_client.backends.nearest_shot:NearestShot",
    "defect-match": "eval_client.backends.defect_match:DefectMatch",
}
BASELINE = "nearest-shot"  # It is scored beside every plan, and judges clips when no model is named.
DEFECT_MATCH = "defect-match"  # It judges images.
_FUNCTION = "eval_client.backends.function:FunctionBackend"
_CHAT, _BATCH = "eval_client.backends.chat:ChatBackend", "eval_client.backends.batch:BatchBackend"


def open_backend(options: "BackendOptions") -> "Backend":
    """It sends and loads nothing yet. Raises ValueError for options that the backend does not take."""
    method = next((METHODS[name] for name in map(str.lower, options.endpoint) if name in METHODS), None)
    method = _FUNCTION if any(name.startswith(FUNCTION) for name in options.endpoint) else method
    backend: Backend = resolve_name(method or (_BATCH if options.batch else _CHAT))(options)
    return backend
