"""The `ccicl` command, which chains the parts, and `judge` and `Criterion` for Python."""

from typing import TYPE_CHECKING

from ccicl_core.commands import lazy_exports

__all__ = ["Criterion", "Judgement", "Verdict", "judge"]

if TYPE_CHECKING:
    from ccicl.inspection.criterion import Criterion
    from ccicl.inspection.judging import Judgement, judge
    from ccicl.inspection.verdicts import Verdict
else:
    _MODULES = {"Criterion": "inspection.criterion", "Verdict": "inspection.verdicts"}
    _MODULES |= dict.fromkeys(("Judgement", "judge"), "inspection.judging")
    __getattr__ = lazy_exports(__name__, _MODULES)
