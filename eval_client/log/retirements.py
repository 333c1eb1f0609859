"""Hosted models that are gone, are going, or are answered for by another. No API says so in its replies."""

import re
from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Retirement:
    day: date
    successor: str | None = None  # which answers under the old name from then on

    def in_words(self, name: str) -> str:
        if self.successor:
            return (
                f"{name} was rerouted on {self.day}: {self.successor} reportedly answers under that name, and ignores "
                f"the temperature. Its scores are not those of {name}."
            )
        if date.today() < self.day:
            return f"{name} will be retired on {self.day}, and cannot be asked after that."
        return f"{name} was retired on {self.day}, so new answers need another --model."


# OpenAI's days are from its SDK, in types/shared/chat_model.py. Gemini's is from the notes in genai-prices.
RETIREMENTS = {
    **dict.fromkeys(
        ("gpt-4o-2024-05-13", "gpt-4.1-nano", "gpt-4-turbo", "o1", "o4-mini"), Retirement(date(2026, 10, 23))
    ),
    **dict.fromkeys(("gpt-5", "gpt-5-mini", "gpt-5-nano", "o3"), Retirement(date(2026, 12, 11))),
    **dict.fromkeys(("gpt-4o", "gpt-4o-mini", "gpt-4.1", "gpt-4.1-mini"), Retirement(date(2027, 1, 14))),
    **dict.fromkeys(("gpt-5.1", "gpt-5.4-nano"), Retirement(date(2027, 4, 1))),
    "gemini-2.5-pro": Retirement(date(2026, 12, 1), "gemini-3.8-flash"),
}


def retirement_of(model: str) -> Retirement | None:
    """A gateway may put its maker before the name, and a snapshot has its date after it."""
    name = model.rpartition("/")[2].lower()
    return RETIREMENTS.get(name) or RETIREMENTS.get(re.sub(r"-\d{4}-\d\d-\d\d$", "", name))
