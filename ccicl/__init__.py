"""The `ccicl` command, which chains the parts, and `judge` and `Criterion` for Python."""

from typing import TYPE_CHECKING

from ccicl_core.commands import lazy_exports

__all__ = ["Criterion", "Judgement", "Verdict", "judge"]

if TYPE_CHECKING:
    from ccicl.inspection.criterion.api import Criterion
    from ccicl.inspection.judging import Judgement, Verdict, judge
else:
    _MODULES = dict.fromkeys(__all__, "inspection.judging") | {"Criterion": "inspection.criterion.api"}
    __getattr__ = lazy_exports(__name__, _MODULES)
