"""Builds the comparison of the query with the shots out of attention heads. docs/method.md explains the stages."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from .heads import Layer
from .messages import refuse
from .rows import IMAGE, LABEL, QUESTION, TEXT, Probes, TokenRow, picture_features, quiet_directions
from .words import Words

# These were chosen by wiring on apple leaves and scoring on corn, and the other way round.
FEATURES = 192
MARK_SIZE = 32  # times a token's usual size in the last layer, so that no later layer moves a marked token much
FEATURE_SIZE = 0.15  # of a mark
VOTE_SIZE = 0.3  # of a mark: that of a label, and the most that the question gets
SHARPNESS = 3.0  # the standard deviation of a head's scores among the shots
GATE = 100.0  # by how much a head's scores favour labels
MOST_TURN = 0.3  # radians by which RoPE may turn a number that is compared, over a whole row
VALUE_SIZE = 10.0  # large against the error with which LoRA cancels the old weights in 16 bits
HEADS_IN_A_LAYER = 2


def look_layers(layers: Sequence[Any]) -> int:
    """How many store the pictures' features. One before them marks the labels, and the rest match."""
    size, width = layers[0].self_attn.head_dim, len(layers[0].input_layernorm.weight)
    return int(min(math.ceil(FEATURES / size), (len(layers) - 1) // 2, (width // 2) // size))


def wire(
    originals: Sequence[Any], rows: Sequence[TokenRow], words: Words, usual_size: float, sure: float
) -> Iterator[Layer]:
    """Yields a changed copy of each layer. `rows` start as the first one's input, and move on through the copies."""
    axes = torch.linalg.qr(torch.stack([words.to_yes, words.to_either, words.to_end], 1)).Q
    size, layers = MARK_SIZE * usual_size, map(Layer, originals)

    layer = next(layers)
    looks = look_layers(originals)
    quiet = quiet_directions(rows, 1 + looks * layer.size, axes)
    vote, store = quiet[:, 0], quiet[:, 1:]
    # A marked question is followed by Yes or No, and a marked reply by the end of the turn.
    _mark(layer, rows, size * torch.stack([words.to_end, words.to_either, VOTE_SIZE * vote], 1))
    yield layer
    yield from _look([next(layers) for _ in range(looks)], rows, store, FEATURE_SIZE * size)

    heads = min(HEADS_IN_A_LAYER, layer.groups)
    one_vote = words.to_yes * size * min(sure / words.log_odds, VOTE_SIZE) / (heads * (len(originals) - 1 - looks))
    still = _still_numbers(rows)
    views = _views(store, len(still) - 1)
    for layer in layers:
        probes = Probes.fit(rows, torch.cat([quiet, axes[:, :1]], 1))  # A gate must not favour Yes or No.
        for group in range(heads):
            _match(layer, group, rows, probes, still, next(views))
            layer.set("v_proj", group, vote[None] / (VOTE_SIZE * math.sqrt(len(axes))), probes)
            layer.set_output(group * layer.heads_in_group, one_vote[:, None])
        layer.advance(rows)
        yield layer


def _mark(layer: Layer, rows: Sequence[TokenRow], marks: Any) -> None:
    """`marks` are added to a label, to the question, and to a label by its vote."""

    def wanted(row: TokenRow) -> Any:
        shares, marked = _idle(row, 1), (row.roles >= LABEL).nonzero()[:, 0]
        shares[0, marked, marked] = 1
        return shares

    probes = Probes.fit(rows)
    layer.aim(rows, probes, wanted)
    values = torch.stack([probes.roles[LABEL], probes.roles[QUESTION], probes.vote])
    layer.set("v_proj", 0, VALUE_SIZE * values, probes)
    layer.set_output(0, marks / VALUE_SIZE)
    layer.advance(rows)

    def is_confused(row: TokenRow) -> bool:
        marked = (row.hidden[: row.question] @ marks[:, :2]).amax(1)
        return bool(marked[row.roles[: row.question] == TEXT].max() > marked[row.labels].min() / 2)

    if sum(map(is_confused, rows)) > len(rows) / 4:
        refuse("cannot tell the shots' labels from the other words; try later layers; see docs/training.md")


def _look(layers: Sequence[Layer], rows: Sequence[TokenRow], store: Any, size: float) -> Iterator[Layer]:
    """Stores at each label its picture's features, and at the question the mean of all pictures' less the query's.

    Without that mean, the shot with the most of what all pictures share would win. With the opposite sign, the question
    would be most like itself.
    """

    def wanted(row: TokenRow) -> Any:
        shares, pictures = _idle(row, 2), row.pictures
        shares[0, row.labels], shares[1, row.labels, 0] = pictures[:-1], 1
        for question in row.questions:
            so_far = pictures[: int((row.labels < question).sum()) + 1]
            shares[0, question], shares[1, question] = so_far.mean(0), so_far[-1]
        return shares

    features = picture_features(rows, store.shape[1])
    means = [row.pictures @ row.unit @ features.T for row in rows]
    usual = torch.cat([group - group.mean(0) for group in means]).norm(dim=1).mean()
    aim, first = None, rows[0]
    for layer, part, place in zip(layers, features.chunk(len(layers)), store.chunk(len(layers), 1), strict=True):
        probes = Probes.fit(rows, store)
        aim = layer.aim(rows, probes, wanted, aim)
        # Small, as the group's other heads take these values too.
        scale = 0.3 * layer.usual_value(first) / (first.unit[first.roles == IMAGE] @ part.T).std()
        layer.set("v_proj", 0, scale * part, probes)
        layer.set_difference(place * size / (usual * scale))
        layer.advance(rows)
        yield layer


def _match(layer: Layer, group: int, rows: Sequence[TokenRow], probes: Probes, still: Any, view: Any) -> None:
    """Makes the group's first head attend from the question to the label whose picture is most like the query."""
    spread = torch.stack([(row.unit[row.labels] @ view.T @ view @ row.unit[row.question]).std() for row in rows]).mean()
    sharp, gate = (SHARPNESS / spread / layer.attention.scaling).sqrt(), math.sqrt(GATE / layer.attention.scaling)
    queries, keys = torch.zeros(2, layer.size, view.shape[1])
    queries[still[:-1]], keys[still[:-1]] = -sharp * view, sharp * view
    # The question shuns all but labels, and every other token seeks them.
    queries[still[-1]] = gate * (probes.one - 2 * probes.roles[QUESTION])
    keys[still[-1]] = gate * (probes.one - probes.roles[LABEL])
    layer.set("q_proj", group * layer.heads_in_group, layer.before_norm("q_norm", queries), probes)
    layer.set("k_proj", group, layer.before_norm("k_norm", keys), probes)


def _idle(row: TokenRow, heads: int) -> Any:
    """Shares of attention by which each unmarked token takes the first token's values, which are zero."""
    shares = torch.zeros(heads, len(row.roles), len(row.roles))
    shares[:, row.roles < LABEL, 0] = 1
    return shares


def _still_numbers(rows: Sequence[TokenRow]) -> Any:
    """Those of a query or key that RoPE hardly turns, the stillest last. Only they compare alike at any distance."""
    cosines = torch.cat([row.rotation[0].flatten(0, -2) for row in rows]).amin(0)
    return (cosines > math.cos(MOST_TURN)).nonzero()[:, 0]


def _views(store: Any, count: int) -> Iterator[Any]:
    """A head has room for `count` of the stored features. Each gets other ones, so that their votes complement."""
    while True:
        mixed = torch.linalg.qr(torch.randn(store.shape[1], store.shape[1])).Q @ store.T
        mixed = torch.nn.functional.pad(mixed, (0, 0, 0, max(0, count - len(mixed))))
        yield from mixed[: len(mixed) // count * count].split(count)
