"""Joins the circuit to swift: reads rows through the model, and stores the changed layers as LoRA weights."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import torch
from swift.pipelines import SwiftSft
from transformers import TrainerCallback

from .circuit import look_layers, wire
from .heads import PROJECTIONS, Layer
from .messages import progress, refuse
from .rows import FIRST, IMAGE, LABEL, QUESTION, TEXT, TokenRow
from .words import Words

ROWS = 48
VOTES = {"Yes": 1, "No": -1}
# The log-odds of an answer that all heads vote for. Training would lower too high ones by blurring the comparison.
SURE, SURE_IF_TRAINED = 10.0, 3.0


class _EnoughError(Exception):
    """Ends a forward pass at the layer whose input is wanted."""


class Wiring(TrainerCallback):
    def __init__(self, trainer: Any) -> None:
        self.trainer, self.model, self.tokenizer = trainer, trainer.model, trainer.template.tokenizer
        self.replies: dict[int, list[int]] = {}  # by vote: the reply's token, and the one that ends the turn
        self.language_model, self.layers = _layers(self.model)
        # Only what the matching heads compare is trained. The marks are so large that a step on any other weight
        # would shift every answer towards Yes or No.
        for layer in self.layers:
            layer.requires_grad_(False)
        for layer in self.layers[1 + look_layers(self.layers) :]:
            for name in ("q_proj", "k_proj"):
                getattr(layer.self_attn, name).lora_A.requires_grad_(True)

    def on_train_begin(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        if state.global_step:  # A checkpoint holds the wiring.
            return
        dataset = self.trainer.train_dataset
        chosen = random.Random(args.seed).sample(range(len(dataset)), min(ROWS, len(dataset)))
        self.model.eval()
        with torch.no_grad():
            rows = []
            for index in chosen:
                rows.append(self._row(dataset[index]))
                progress("Rows read", len(rows), len(chosen))
            if len(self.replies) < len(VOTES):
                refuse("needs rows that are answered Yes and rows that are answered No")
            last, _ = self._input_of(self.language_model.layers[-1], dataset[chosen[0]])
            with torch.device(rows[0].hidden.device):
                torch.manual_seed(args.seed)
                sure = SURE_IF_TRAINED if args.learning_rate else SURE
                wired = wire(self.layers, rows, self._words(), float(last[rows[0].question].norm()), sure)
                for done, (original, layer) in enumerate(zip(self.layers, wired, strict=True), 1):
                    _store(layer, original)
                    progress("Layers wired", done, len(self.layers))
        self.model.train()

    def _input_of(self, layer: Any, encoded: dict[str, Any]) -> tuple[Any, tuple[Any, Any]]:
        """The tokens as they reach the layer, and their rotation."""
        seen: list[Any] = []

        def stop(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
            seen.extend([args[0] if args else kwargs["hidden_states"], *kwargs["position_embeddings"]])
            raise _EnoughError

        template = self.trainer.template
        inputs = self.trainer._prepare_input(template.data_collator([encoded]))
        with (
            layer.register_forward_pre_hook(stop, with_kwargs=True),
            template.forward_context(self.model, inputs),
            suppress(_EnoughError),
        ):
            self.model(**{key: value for key, value in inputs.items() if key != "text_position_ids"})
        hidden, cosines, sines = (tensor.float() for tensor in seen)
        return hidden[0], (cosines, sines)

    def _row(self, encoded: dict[str, Any]) -> TokenRow:
        ids = list(encoded["input_ids"])
        targets = encoded["labels"]
        *earlier, reply = (place for place in range(1, len(ids)) if targets[place - 1] == -100 != targets[place])
        roles = [IMAGE if token == self.model.config.image_token_id else TEXT for token in ids]
        labels = list(self._labels(ids[:reply], roles))
        if len(labels) < 2 or self._vote(ids[reply]) == 0:
            refuse("needs rows with pictured shots and a Yes or No; build them with --recipe wired or tuned")
        self.replies[self._vote(ids[reply])] = ids[reply : reply + 2]
        roles[0], votes = FIRST, [0.0] * len(ids)
        for place in (*earlier, reply):
            roles[place - 1] = QUESTION
        for place in (*labels, reply):
            roles[place], votes[place] = LABEL, self._vote(ids[place])
        hidden, rotation = self._input_of(self.layers[0], encoded)
        return TokenRow(hidden, rotation, torch.tensor(roles, device=hidden.device), hidden.new_tensor(votes))

    def _labels(self, ids: Sequence[int], roles: Sequence[int]) -> Iterator[int]:
        """The last Yes or No between two images. An earlier one is in the user's question."""
        found, after_image = None, False
        for place, token in enumerate(ids):
            if roles[place] == IMAGE:
                if found:
                    yield found
                found, after_image = None, True
            elif after_image and self._vote(token):
                found = place

    def _vote(self, token: int) -> int:
        return VOTES.get(self.tokenizer.decode([token]).strip(), 0)

    def _words(self) -> Words:
        (yes, end), (no, _) = self.replies[VOTES["Yes"]], self.replies[VOTES["No"]]
        outputs, norm = self.model.get_output_embeddings().weight, self.language_model.norm.weight
        device = torch.get_default_device()
        return Words.find(outputs.to(device).float() * norm.to(device), yes, no, end)


def _layers(model: Any) -> tuple[Any, list[Any]]:
    """The language model, and its layers that have LoRA weights on all of their attention."""
    for module in model.modules():
        layers = list(dict(module.named_children()).get("layers", []))
        places = [
            place
            for place, layer in enumerate(layers)
            if all(hasattr(getattr(getattr(layer, "self_attn", None), name, None), "lora_A") for name in PROJECTIONS)
        ]
        if len(places) >= 3 and places[0] > 0 and places[-1] - places[0] == len(places) - 1:
            attention = layers[places[0]].self_attn
            if attention.num_key_value_groups < 2:
                refuse("needs a model in which two or more attention heads share their keys")
            if attention.q_proj.r["default"] < (rank := 2 * attention.head_dim):
                refuse(f"needs a lora_rank of {rank} or more for this model")
            return module, [layers[place] for place in places]
    refuse("needs a target_regex for q_proj, k_proj, v_proj and o_proj of three or more layers in a row, after layer 0")


def _store(layer: Layer, original: Any) -> None:
    """One factor holds the changed rows or columns, and the other only places them. So they round well to 16 bits."""
    for name in PROJECTIONS:
        lora, new = getattr(original.self_attn, name), getattr(layer.attention, name).weight
        change = (new - lora.base_layer.weight.to(new)) / lora.scaling["default"]
        if not change.isfinite().all():
            refuse("cannot tell these rows' pictures apart; it needs more of them, and different ones")
        values, places = lora.lora_A["default"].weight, lora.lora_B["default"].weight
        if name == "o_proj":
            change, values, places = change.T, places.T, values.T
        changed = change.any(1).nonzero()[:, 0]
        values.zero_()[: len(changed)] = change[changed].to(values)
        places.zero_()[changed.tolist(), list(range(len(changed)))] = 1


def _train_wired(self: Any, trainer: Any) -> Any:
    if trainer.args.deepspeed:
        refuse("cannot be used with DeepSpeed, and does not need it")
    trainer.add_callback(Wiring(trainer))
    return _train(self, trainer)


_train, SwiftSft.train = SwiftSft.train, _train_wired
