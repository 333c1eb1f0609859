"""A copy of one of the language model's layers, whose attention heads can be given new weights."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from accelerate.hooks import remove_hook_from_module
from torch.func import functional_call
from torch.overrides import TorchFunctionMode

from .rows import LABEL, ROLES, Probes, TokenRow

PROJECTIONS = ("q_proj", "k_proj", "v_proj", "o_proj")
_STEPS, _RATE = 120, 0.1
Aim = tuple[Any, Any]  # For each role, the queries of some heads, and their key.


class _Shares(TorchFunctionMode):
    """Notes how an attention module weighs the tokens. Not every family's returns that, but all call one function."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is not torch.nn.functional.scaled_dot_product_attention:
            return function(*args, **(kwargs or {}))
        queries, keys = args[:2]
        scores = queries @ keys.mT * (kwargs.get("scale") or queries.shape[-1] ** -0.5)
        self.shares = (scores + kwargs["attn_mask"]).softmax(-1)[0]
        return torch.zeros_like(queries)


class Layer:
    """All maps that it is given start from a unit token."""

    def __init__(self, original: Any) -> None:
        self._module = copy.deepcopy(original).requires_grad_(False)
        remove_hook_from_module(self._module, recurse=True)
        self._module.to(torch.get_default_device(), torch.float32)
        self.attention = self._module.self_attn
        for name in PROJECTIONS:
            setattr(self.attention, name, getattr(self.attention, name).base_layer)
        self.attention.config._attn_implementation = "sdpa"
        self.size: int = self.attention.head_dim
        self.heads_in_group: int = self.attention.num_key_value_groups
        self.groups: int = self.attention.k_proj.out_features // self.size
        self._norm = self._module.input_layernorm.weight

    def advance(self, rows: Sequence[TokenRow]) -> None:
        for row in rows:
            output = self._module(row.hidden[None], attention_mask=None, position_embeddings=row.rotation)
            row.hidden = (output[0] if isinstance(output, tuple) else output)[0]

    def usual_value(self, row: TokenRow) -> Any:
        """The size of the values that it had."""
        return self.attention.v_proj(row.unit * self._norm).std()

    def set(self, name: str, head: int, maps: Any, probes: Probes) -> None:
        """Replaces the queries, keys or values from `head` on. A head that `maps` does not fill gets zeros."""
        maps = torch.nn.functional.pad(maps, (0, 0, 0, -len(maps) % self.size))
        start = head * self.size
        getattr(self.attention, name).weight[start : start + len(maps)] = self._weights(name, start, maps, probes)

    def set_output(self, head: int, directions: Any) -> None:
        """What the head's first values add to a token, as columns. The others of its group add nothing for them."""
        outputs = self.attention.o_proj.weight.unflatten(1, (-1, self.size))[:, :, : directions.shape[1]]
        first = head - head % self.heads_in_group
        outputs[:, first : first + self.heads_in_group] = 0
        outputs[:, head] = directions

    def set_difference(self, directions: Any) -> None:
        """Adds the first head's values, less the second's."""
        self.attention.o_proj.weight[:, : 2 * self.size] = torch.cat([directions, -directions], 1)

    def before_norm(self, name: str, maps: Any) -> Any:
        """Qwen3 weighs each number of a query or key once more."""
        norm = getattr(self.attention, name, None)
        return maps if norm is None else maps / _away_from_zero(norm.weight)[:, None]

    def aim(
        self, rows: Sequence[TokenRow], probes: Probes, wanted: Callable[[TokenRow], Any], start: Aim | None = None
    ) -> Aim:
        """Makes the first heads attend as `wanted` says, by the tokens' roles and distances alone.

        How a distance turns queries and keys differs by family, so this is gradient descent through the real module.
        """
        heads, width = len(wanted(rows[0])), len(self._norm)
        begun = start or [0.1 * torch.randn(count * self.size, len(ROLES)) for count in (heads, 1)]
        queries, keys = (tensor.clone().requires_grad_() for tensor in begun)
        steps, rate = (_STEPS // 4, _RATE / 5) if start else (_STEPS, _RATE)
        optimiser = torch.optim.Adam([queries, keys], betas=(0.9, 0.95))
        # Only these heads are computed.
        few = copy.deepcopy(self.attention)
        few.num_key_value_groups = heads
        sizes = {"q_proj": heads * self.size, "k_proj": self.size, "v_proj": self.size}
        fixed = {"o_proj.weight": torch.zeros(width, heads * self.size), "v_proj.weight": torch.zeros(self.size, width)}
        biases = {name: getattr(few, name).bias for name in sizes}
        fixed |= {f"{name}.bias": bias[: sizes[name]] for name, bias in biases.items() if bias is not None}
        for step in range(steps):
            row = rows[step % len(rows)]
            inputs = {
                "hidden_states": (row.unit * self._norm)[None],
                "position_embeddings": row.rotation,
                "attention_mask": torch.full((1, 1, len(row.roles), len(row.roles)), -1e9).triu(1),
            }
            with torch.enable_grad():
                weights = {
                    f"{name}.weight": self._weights(name, 0, by_role @ probes.roles, probes)
                    for name, by_role in (("q_proj", queries), ("k_proj", keys))
                }
                with _Shares() as seen:
                    functional_call(few, fixed | weights, kwargs=inputs)
                shares = seen.shares
                misses = -(wanted(row) * (shares + 1e-30).log()).sum((0, 2))
                (misses[row.roles == LABEL].mean() + misses[row.questions].mean() + misses.mean()).backward()
            optimiser.param_groups[0]["lr"] = rate * min(1, 2 * (1 - step / steps))
            optimiser.step()
            optimiser.zero_grad()
        self.set("q_proj", 0, queries @ probes.roles, probes)
        self.set("k_proj", 0, keys @ probes.roles, probes)
        return queries.detach(), keys.detach()

    def _weights(self, name: str, start: int, maps: Any, probes: Probes) -> Any:
        # LoRA cannot change a bias, so the weights take it away again.
        if (bias := getattr(self.attention, name).bias) is not None:
            maps = maps - torch.outer(bias[start : start + len(maps)], probes.one)
        return maps / _away_from_zero(self._norm)


def _away_from_zero(weights: Any) -> Any:
    least = weights.abs().median() / 100
    return torch.where(weights.abs() < least, least, weights)
