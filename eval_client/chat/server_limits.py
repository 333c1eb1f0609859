"""What a server has refused for each model, so that later requests do without it and are not sent in vain."""

from dataclasses import dataclass, field
from typing import Any

from ccicl_core.errors import EvalError
from eval_client.chat.request_errors import FieldRefused, TooManyImages

FEW_LOGPROBS = 5  # The lowest cap that servers are known to have.
Body = dict[str, Any]


@dataclass
class ServerLimits:
    _refused: set[tuple[str, str]] = field(default_factory=set)  # a model, and a field
    _images: dict[str, TooManyImages] = field(default_factory=dict)

    def fitted(self, body: Body) -> Body:
        refused = {name for model, name in self._refused if model == body["model"]}
        fitted = {name: value for name, value in body.items() if name not in refused}
        if "logprobs" not in fitted:
            fitted.pop("top_logprobs", None)
        elif "top_logprobs" in refused:
            fitted["top_logprobs"] = FEW_LOGPROBS
        return fitted

    def give_way(self, sent: Body, error: FieldRefused) -> str | None:
        """Returns what changes, if that is news. Raises if the request cannot do without the field."""
        model, name = sent["model"], error.field
        if name not in sent:
            raise error
        if name == "temperature" and sent[name]:
            raise EvalError(f"{model} does not take that temperature; pass --temperature none. {error}")
        is_capped = name == "logprobs" and error.names_a_cap and sent["top_logprobs"] > FEW_LOGPROBS
        if (refusal := (model, "top_logprobs" if is_capped else name)) in self._refused:
            return None
        self._refused.add(refusal)
        if is_capped:
            return f"{model} gives the log-probabilities of few tokens, so it is asked for {FEW_LOGPROBS}."
        return f"{model} refuses the field {name}, so it is asked without."

    def note_images(self, model: str, error: TooManyImages) -> None:
        self._images[model] = error

    def check_images(self, model: str, count: int) -> None:
        if (error := self._images.get(model)) and count > error.most:
            raise TooManyImages(str(error), error.most)
