"""Text as people save and type it."""

import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import charset_normalizer

from ccicl_core.errors import DataError
from ccicl_core.files import check_plain_file
from data_prep.problems import InputReport

# A short Western file cannot be told from a Central European or Turkish one, so those two need --encoding.
EAST_ASIAN = ("cp932", "gb18030", "cp949", "big5hkscs")
ENCODINGS = ("utf_16", "utf_16_le", "cp1252", "cp1251", "cp1253", *EAST_ASIAN)

MODEL_LABELLED = "model-labelled"  # A warning with this word is repeated in reports.

# Engines act on tags such as <image> and <|im_end|> wherever they stand, and offer no way to escape them.
ENGINE_TAG = re.compile(r"<(\|?/?[A-Za-z][\w-]*\|?)>")
_SIGNED = re.compile(r"-[\d.]+|\w{1,2}-")  # The labels -1 and A- are not 1 and A.


def read_text(path: Path, max_bytes: int, report: InputReport) -> str:
    check_plain_file(path, max_bytes)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    return content.decode(encoding_of(content, str(path), report)).removeprefix("\ufeff")


def encoding_of(content: bytes, where: str, report: InputReport, likely: Sequence[str] = ENCODINGS) -> str:
    """Any but UTF-8 is named in a warning."""
    allowed = ["utf_8", *(("utf_16", report.encoding) if report.encoding else likely)]
    readings = charset_normalizer.from_bytes(content, threshold=math.inf, cp_isolation=allowed)
    if any("utf_8" in reading.could_be_from_charset for reading in readings):  # It may rank short Greek as Chinese.
        return "utf_8"
    if not (best := readings.best()):
        raise DataError(f"{where}: not text in a known encoding; save it as UTF-8, or give the right --encoding")
    line = f"{where}: is not UTF-8, and was read as {best.encoding}. If that is wrong, give --encoding, such as cp1250."
    if line not in report.warnings:
        report.warn(line)
    return best.encoding


def check_encoding(name: str | None) -> None:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise DataError(f"--encoding {name}: no such encoding; try cp1250, cp1254, gbk, big5 or cp949") from None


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
