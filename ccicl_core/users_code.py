"""Loads a user's own Python function, named as py:FILE.py:FUNCTION or py:MODULE:FUNCTION."""

import inspect
import runpy
import site
import sys
import sysconfig
import traceback
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ccicl_core.cache import file_hash, short_hash
from ccicl_core.commands import PACKAGES

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), "<frozen")
_OURS = tuple(str(PACKAGES / name) for name in ("ccicl_core", "data_prep", "eval_client/backends"))


def load_function(module: str, name: str) -> Any:
    """`module` may be a file. What lies beside it can be imported. It raises whatever the user's code raises."""
    is_file = module.endswith(".py")
    if (folder := str(Path(module).parent.absolute() if is_file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    return runpy.run_path(module)[name] if is_file else resolve_name(f"{module}:{name}")


def source_hash(function: Any) -> str:
    """Of the file that defines it. A notebook's function has none, and counts by its code."""
    code = getattr(inspect.unwrap(getattr(function, "func", function)), "__code__", None)
    file = Path(code.co_filename if code else inspect.getfile(type(function)))
    return file_hash(file) if file.is_file() else short_hash(code and (code.co_code, code.co_consts, code.co_names))


def is_users(file: str | None) -> bool:
    return bool(file) and not str(file).startswith((*_LIBRARIES, *_OURS))


def error_in_words(error: BaseException) -> str:
    """With the last line that it passed in a file of the user's."""
    frames = (frame for frame in reversed(traceback.extract_tb(error.__traceback__)) if is_users(frame.filename))
    where = next((f" ({frame.filename}, line {frame.lineno})" for frame in frames), "")
    return f"{type(error).__name__}: {str(error)[:500]}{where}"
