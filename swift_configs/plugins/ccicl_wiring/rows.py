"""Training rows on their way through the language model, and the linear maps that wiring fits to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

# What a token is. A label is a shot's Yes or No, or a reply; a question is the token that a reply follows.
IMAGE, TEXT, FIRST, LABEL, QUESTION = ROLES = range(5)
# Most tokens attend to the first, and an error at a label is multiplied by the gate, so these two must be exact.
_ROLE_WEIGHTS = (4.0, 2.0, 1000.0, 20.0, 1.0)
_RIDGE = 0.03
_DAMPING = 4  # Directions in which pictures vary less than this many times the average are hardly whitened.


@dataclass
class TokenRow:
    hidden: Any  # tokens x width: the input of the next layer
    rotation: tuple[Any, Any]  # RoPE's cosines and sines
    roles: Any
    votes: Any  # 1 at a label that is Yes, -1 at a No, and else 0

    @property
    def unit(self) -> Any:
        """As a layer's norm scales the tokens, before its weights."""
        return self.hidden * self.hidden.square().mean(-1, keepdim=True).rsqrt()

    @property
    def questions(self) -> Any:
        """One for each of the assistant's turns."""
        return (self.roles == QUESTION).nonzero()[:, 0]

    @property
    def question(self) -> int:
        """The query's."""
        return int(self.questions[-1])

    @property
    def labels(self) -> Any:
        """Where the shots' labels are."""
        return (self.roles[: self.question] == LABEL).nonzero()[:, 0]

    @property
    def pictures(self) -> Any:
        """For each shot and then the query, the weights that average its tokens. A clip's frames are one picture."""
        number = (self.roles == LABEL).cumsum(0)
        members = (number == torch.arange(len(self.labels) + 1)[:, None]) & (self.roles == IMAGE)
        return members / members.sum(1, keepdim=True)


@dataclass(frozen=True)
class Probes:
    """Linear maps from a unit token."""

    roles: Any  # to 1 for its role, and 0 for the others
    vote: Any

    @property
    def one(self) -> Any:
        return self.roles.sum(0)

    @classmethod
    def fit(cls, rows: Sequence[TokenRow], blind_to: Any = None) -> "Probes":
        """By ridge regression. `blind_to` holds orthonormal directions, as columns, that are to have no effect."""
        gram: Any = 0
        moments: Any = 0
        for row in rows:
            unit, roles = row.unit.double(), row.roles
            if blind_to is not None:
                unit = unit - unit @ blind_to.double() @ blind_to.T.double()
            weighted = unit.T * (torch.tensor(_ROLE_WEIGHTS) / roles.bincount())[roles]
            wanted = torch.cat([torch.eye(len(ROLES))[roles], row.votes[:, None]], 1)
            gram, moments = gram + weighted @ unit, moments + weighted @ wanted.double()
        maps = torch.linalg.solve(gram + _RIDGE * len(rows) * torch.eye(len(gram)), moments).T.float()
        return cls(maps[:-1], maps[-1])


def picture_features(rows: Sequence[TokenRow], count: int) -> Any:
    """A map from a unit token to `count` numbers, whose means over a picture tell pictures apart.

    It is mildly whitened, so that lighting and background do not drown the rest, and gives 0 for the average picture
    and for the first token. It uses no label, which is why it carries over to other categories.
    """
    means = torch.cat([row.pictures @ row.unit for row in rows])
    spread = means.T.cov()
    variances, axes = torch.linalg.eigh(spread)
    whiten = axes * (variances + _DAMPING * variances.mean()).rsqrt() @ axes.T
    ignored = torch.linalg.qr(whiten @ torch.stack([means.mean(0), rows[0].unit[0]], 1)).Q
    whiten -= whiten @ ignored @ ignored.T
    spread += sum(row.unit[row.roles == IMAGE].T.cov() for row in rows) / len(rows)
    return (whiten @ _axes(whiten.T @ spread @ whiten).flip(1)[:, :count]).T


def quiet_directions(rows: Sequence[TokenRow], count: int, taken: Any) -> Any:
    """As columns: those that the tokens use least, at right angles to the columns of `taken`."""
    use = sum(row.unit.T @ row.unit / len(row.roles) for row in rows) / len(rows)
    return _axes(use + 100 * len(taken) * taken @ taken.T)[:, :count]


def _axes(matrix: Any) -> Any:
    """Its eigenvectors, with fixed signs. Rounding picks those of eigh, and other signs give other scores."""
    vectors = torch.linalg.eigh(matrix).eigenvectors
    return vectors * vectors.pow(3).sum(0).sign()
