"""Guesses each class's tier from its English name."""

import re
from collections.abc import Collection

from data_prep.files.text import match_key
from data_prep.sources.items import NORMAL_NAMES
from data_prep.specs.criteria import Tier

_HINTS = {
    Tier.MINOR: "minor|slight|light|mild|small|possibl|stain|dust|dirt|colou?r|print|scratch|scuff|smudge|thread|glue",
    Tier.MODERATE: "moderate|medium|likely|dent|contamina",
    Tier.SEVERE: "severe|major|critical|heavy|large|crack|brok|hole|cut|missing|fractur|torn|burn|reject|defective",
}
# A part may lack its print, thread or hole, and is no better for it. So those are not among these.
_FLAWS = re.compile(
    "defect|damage|anomal|abnormal|fault|flaw|disease|error|rust|tumou?r|violen|corro|finding|stain|dust|dirt|scratch"
    "|scuff|smudge|dent|contamina|crack|brok|fractur|torn|burn"
)
_BAD = ("ng", "nok", "nio", "bad", "fail", "abnormal")


def hinted_tiers(names: Collection[str]) -> dict[str, Tier | None]:
    """`no_crack` is normal, and so is `noFight` beside `fight`. `no_cap` beside `good` is a missing part."""
    keys = set(map(match_key, names))
    negated = {name: _negated(match_key(name), keys) for name in names}

    def tier(name: str) -> Tier | None:
        key, opposite = match_key(name), negated[name]
        if key in NORMAL_NAMES:
            return Tier.NORMAL
        if key in _BAD or opposite in NORMAL_NAMES:
            return Tier.SEVERE
        if opposite:
            return Tier.NORMAL
        return _by_words(name) or (Tier.SEVERE if key in negated.values() else None)

    return {name: tier(name) for name in names}


def _negated(key: str, others: Collection[str]) -> str | None:
    """What the name denies, if that is a flaw or another class."""
    for prefix in ("without", "zero", "non", "not", "no", "un", ""):
        rest = key.removeprefix(prefix) if prefix else re.sub("(free|less)$", "", key)
        flaw = re.sub("^(visible|obvious|apparent|any)", "", rest)
        if rest != key and (rest in {*others, *NORMAL_NAMES} or _FLAWS.match(flaw)):
            return rest
    return None


def _by_words(name: str) -> Tier | None:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    starts = {tier: match.start() for tier, hints in _HINTS.items() if (match := re.search(rf"\b({hints})", words))}
    return min(starts, key=starts.__getitem__, default=None)  # as in light_crack
