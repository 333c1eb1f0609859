"""The `ccicl` command, which chains the parts, and `judge` as a function."""

from typing import TYPE_CHECKING

from ccicl_core.commands import lazy_exports

__all__ = ["Judgement", "Verdict", "judge"]

if TYPE_CHECKING:
    from ccicl.inspection.judging import Judgement, Verdict, judge
else:
    __getattr__ = lazy_exports(__name__, dict.fromkeys(__all__, "inspection.judging"))
