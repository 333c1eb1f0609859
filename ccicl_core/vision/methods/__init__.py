"""A method judges a picture by examples. To add one, write a module here with a `Method`, and add its line below.

It then works in `ccicl judge`, in criteria, as an `--endpoint` and in plans. This module loads no method, so that
--help is quick.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ccicl_core.vision.methods.protocol import Method

METHODS = {
    "defect-match": f"{__name__}.defect_match.method:DefectMatch",
    "nearest-shot": f"{__name__}.nearest_shot:NearestShot",
}
DEFAULT = "defect-match"  # It judges images, unless the user names another.
BASELINE = "nearest-shot"  # It is scored beside every plan.


def method_named(name: str) -> "Method":
    """It loads no weights yet."""
    method: Method = resolve_name(METHODS[name])()
    return method
