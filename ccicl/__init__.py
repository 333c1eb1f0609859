"""The `ccicl` command, which chains the parts, and `judge` as a function."""

from typing import TYPE_CHECKING

__all__ = ["Judgement", "Verdict", "judge"]

if TYPE_CHECKING:
    from ccicl.inspection.judging import Judgement, Verdict, judge
else:

    def __getattr__(name: str) -> object:
        """They are loaded on first use, so that the other commands start without numpy."""
        if name not in __all__:
            raise AttributeError(f"module 'ccicl' has no attribute '{name}'")
        from ccicl.inspection import judging

        return getattr(judging, name)
