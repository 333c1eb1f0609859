"""A digest of a user's function that changes with its code, and with the code and values that it reaches by name.

Libraries count by their name and version. Files that the function opens are not seen, so a function may carry a
`version` of its own. That then stands for all its values.
"""

import dis
import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ccicl_core.users_code import is_users

_PLAIN = (type(None), bool, int, float, complex, str, bytes, type(...))
_CODE = (FunctionType, CodeType, ModuleType, MethodType, type)


def function_digest(function: Any) -> str:
    version = getattr(function, "version", None)
    entry = function.func if isinstance(function, partial) else function
    package = str(getattr(entry, "__module__", "")).partition(".")[0]  # It counts as the user's even if installed.
    digest, seen, waiting = hashlib.sha256(repr(version).encode()), dict[int, Any](), [function]
    while waiting:
        value = waiting.pop()
        if isinstance(value, _PLAIN):
            digest.update(value if isinstance(value, bytes) else ascii(value).encode())
        elif id(value) not in seen:
            seen[id(value)] = value  # It is kept, so that no other value gets its id.
            with suppress(Exception):  # A lock or a socket cannot be taken apart, and counts by its type.
                waiting += _parts(value, package, with_values=version is None or isinstance(value, _CODE))
            digest.update(type(value).__name__.encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]


def _parts(value: Any, package: str, *, with_values: bool) -> Iterator[Any]:
    yield inspect.getattr_static(value, "__wrapped__", None) and value.__wrapped__
    if isinstance(value, CodeType):
        yield from (value.co_code, repr(value.co_names), *_constants(value), *_imported_files(value))
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, FunctionType | ModuleType | type):
        yield from _of_definition(value, package)
    elif isinstance(value, property | partial):
        yield from (value.fget,) if isinstance(value, property) else (value.func, value.args, value.keywords)
    else:
        yield type(value)
        yield from _values(value) if with_values else ()


def _of_definition(value: Any, package: str) -> Iterator[Any]:
    name = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
    module, top = sys.modules.get(name), name.partition(".")[0]
    file = value.__code__.co_filename if isinstance(value, FunctionType) else getattr(module, "__file__", None)
    if not (is_users(file) or top in (package, "__main__") or not module):
        yield from (name, getattr(value, "__qualname__", ""), str(vars(sys.modules[top]).get("__version__")))
    elif isinstance(value, FunctionType):
        names = (name for name in _names(value.__code__) if name in value.__globals__)
        yield from (value.__code__, *map(value.__globals__.get, names), *(value.__defaults__ or ()))
        yield from (*(value.__kwdefaults__ or {}).values(), *(cell.cell_contents for cell in value.__closure__ or ()))
    else:
        yield from getattr(value, "__bases__", ())
        yield from (one for key, one in vars(value).items() if callable(one) or not key.startswith("__"))


def _values(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return [part for pair in value.items() for part in pair]
    if isinstance(value, set | frozenset):  # Their order differs from one process to the next.
        return sorted(map(repr, value))
    if isinstance(value, list | tuple):
        return value
    if hasattr(type(value), "detach") and hasattr(type(value), "cpu"):  # A tensor's pickle holds its address.
        return [value.detach().cpu().float().numpy().tobytes()]
    reduced = value.__reduce_ex__(4)
    return [reduced] if isinstance(reduced, str) else [[*one] if isinstance(one, Iterator) else one for one in reduced]


def _constants(code: CodeType) -> Iterator[Any]:
    for one in code.co_consts:
        yield one if isinstance(one, CodeType) else repr(sorted(map(repr, one)) if isinstance(one, frozenset) else one)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names(inner) if isinstance(inner, CodeType) else ()


def _imported_files(code: CodeType) -> Iterator[bytes]:
    """Of the user's modules that are imported inside a function, and so may not be loaded yet."""
    for step in dis.get_instructions(code):
        with suppress(ImportError, ValueError, OSError):
            spec = importlib.util.find_spec(step.argval) if step.opname == "IMPORT_NAME" else None
            if spec and spec.has_location and is_users(spec.origin):
                yield Path(str(spec.origin)).read_bytes()
