"""What the user has agreed to, for a command that asks a hosted model several times over."""

from dataclasses import dataclass, field


@dataclass
class Allowance:
    """It is no part of any stored setting, so all are equal."""

    max_cost: float | None = field(default=None, compare=False)  # in US dollars, for the whole command
    ask_first: bool = field(default=False, compare=False)  # A limit on the cost is an answer already.
    spent: float = field(default=0, compare=False)

    @property
    def left(self) -> float | None:
        return None if self.max_cost is None else max(0, self.max_cost - self.spent)
