"""Text as people save and type it."""

import re
import unicodedata
from pathlib import Path

import chardet

from ccicl_core.errors import DataError

# Left to choose among all encodings, a detector takes a short Western file for a Central European one.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp1251", "cp932", "gb18030")

MODEL_LABELLED = "model-labelled"  # A warning with this word is repeated in reports.

# Engines act on tags such as <image> and <|im_end|> wherever they stand, and offer no way to escape them.
ENGINE_TAG = re.compile(r"<(\|?/?[A-Za-z][\w-]*\|?)>")
_SIGNED = re.compile(r"-[\d.]+|\w{1,2}-")  # The labels -1 and A- are not 1 and A.


def read_text(path: Path, max_bytes: int) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise DataError(f"{path}: over the limit of {max_bytes:,} bytes")
        content = path.read_bytes()
        encoding = chardet.detect(content, max_bytes=max_bytes, include_encodings=ENCODINGS)["encoding"]
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise DataError(f"{path}: not text in an encoding that can be told; save it as UTF-8") from error


def folded(text: str) -> str:
    """Without letter case, and in one Unicode form: macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFKC", text).casefold()


def match_key(name: str) -> str:
    """Names match without regard to case, spaces, hyphens, underscores or a full stop at the end."""
    name = folded(name).strip()
    return name if _SIGNED.fullmatch(name) else re.sub(r"[\s_\0-]|\.$", "", name)


def inert(text: str) -> str:
    """The same text to a reader, but with no tag that an engine would act on."""
    return ENGINE_TAG.sub("\u2039\\1\u203a", text)
