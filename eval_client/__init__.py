"""Asks any OpenAI-compatible endpoint or a function, logs its replies, and scores them as CS, CI and Overall."""

from typing import TYPE_CHECKING

from ccicl_core.commands import lazy_exports
from ccicl_core.errors import EvalError

__all__ = [
    "Comparison",
    "EvalError",
    "Forecast",
    "Question",
    "Result",
    "Shot",
    "compare",
    "evaluate",
    "forecast",
    "rescore",
    "show",
]

if TYPE_CHECKING:
    from eval_client.api import evaluate, forecast, rescore
    from eval_client.backends.function import Question, Shot
    from eval_client.cost.forecasts import Forecast
    from eval_client.output.tables import show
    from eval_client.scoring.comparison import Comparison, compare
    from eval_client.scoring.results import Result
else:
    _MODULES = {
        **dict.fromkeys(("evaluate", "forecast", "rescore"), "api"),
        **dict.fromkeys(("Comparison", "compare"), "scoring.comparison"),
        **dict.fromkeys(("Question", "Shot"), "backends.function"),
        "Forecast": "cost.forecasts",
        "Result": "scoring.results",
        "show": "output.tables",
    }
    __getattr__ = lazy_exports(__name__, _MODULES)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
