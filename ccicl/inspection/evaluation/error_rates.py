"""A criterion's escapes, scrap and reviews on labelled pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ccicl.inspection.intake import LabelledFiles
from ccicl.inspection.likeness import Glance
from ccicl.inspection.verdicts import Verdict
from ccicl_core.grouping import grouped
from ccicl_core.near_copies import near_copies
from ccicl_core.vision.pictures import SIDES, Example, Side
from eval_client.scoring.intervals import Share


class Labelled(NamedTuple):
    side: Side
    kind: str
    verdict: Verdict

    @property
    def is_wrong(self) -> bool:
        return self.verdict.verdict != self.side


class Rates(NamedTuple):
    escapes: Share  # of the rejects: passed, whether or not they were sent to review
    scrap: Share  # of the OK parts: rejected
    reviewed: Share  # of all
    unreviewed_escapes: Share  # of the rejects: passed, and not sent to review

    @classmethod
    def of(cls, parts: Sequence[Labelled]) -> "Rates":
        ok, rejects = ([labelled for labelled in parts if labelled.side == side] for side in SIDES)
        return cls(
            _share([labelled.is_wrong for labelled in rejects]),
            _share([labelled.is_wrong for labelled in ok]),
            _share([bool(labelled.verdict.review) for labelled in parts]),
            _share([labelled.is_wrong and not labelled.verdict.review for labelled in rejects]),
        )

    def as_json(self) -> dict[str, Any]:
        shares = self._asdict()
        return {
            **{name: share.right for name, share in shares.items()},
            "ok": self.scrap.total,
            "reject": self.escapes.total,
            "intervals": {name: share.interval for name, share in shares.items()},
        }


@dataclass(frozen=True)
class Trial:
    parts: list[Labelled]
    left_out: list[str]  # each names a picture that would flatter the rates
    unjudged: list[str]

    @classmethod
    def of(
        cls,
        files: LabelledFiles,
        examples: Mapping[str, Example],
        verdicts: Sequence[Verdict],
        unjudged: Mapping[Path, str],
    ) -> "Trial":
        labels = {path: (side, kind) for side in SIDES for path, kind in files[side].items()}
        judged, parts, left_out = [Labelled(*labels[verdict.path], verdict) for verdict in verdicts], [], []
        seen = {digest: f"the example {example.picture.path}" for digest, example in examples.items()}
        originals = _originals(list(examples.values()), judged)
        for place, labelled in enumerate(judged):
            if same := seen.get(labelled.verdict.digest):
                left_out.append(f"{labelled.verdict.path}: is the same picture as {same}")
            elif place in originals:
                left_out.append(f"{labelled.verdict.path}: seems a resized or recompressed copy of {originals[place]}")
            else:
                seen[labelled.verdict.digest] = str(labelled.verdict.path)
                parts.append(labelled)
        return cls(parts, left_out, list(unjudged.values()))

    @property
    def table(self) -> list[list[str]]:
        """With its head. The lines of the kinds are indented."""
        lines = [["", "Pictures", "Wrong", "Sent to review"]]
        for side, title in (("reject", "Rejects"), ("ok", "OK parts")):
            parts = [labelled for labelled in self.parts if labelled.side == side]
            kinds = grouped(parts, lambda labelled: f"  {labelled.kind or '(no kind)'}")
            lines += [_line(*pair) for pair in {title: parts, **(kinds if len(kinds) > 1 else {})}.items() if parts]
        return [*lines, _line("Both", self.parts)]

    @property
    def headline(self) -> str:
        escapes, scrap, reviewed, unseen = Rates.of(self.parts)
        return (
            f"{escapes.right:,} of {escapes.total:,} rejects escaped, {unseen.right:,} of them with no review. "
            f"{scrap.right:,} of {scrap.total:,} OK parts were scrapped. "
            f"{reviewed.right:,} of all {reviewed.total:,} went to review."
        )

    @property
    def legend(self) -> str:
        return (
            "An escape is a reject that passed, and scrap is an OK part that was rejected. For any blind guess the two "
            "add up to 100%. Brackets hold 95% intervals."
        )

    def as_json(self) -> dict[str, Any]:
        by_kind = grouped(self.parts, lambda labelled: (labelled.side, labelled.kind))
        kinds = [{"side": side, "kind": kind, **Rates.of(parts).as_json()} for (side, kind), parts in by_kind.items()]
        return {**Rates.of(self.parts).as_json(), "kinds": kinds, "left_out": self.left_out, "unjudged": self.unjudged}


def _originals(examples: Sequence[Example], judged: Sequence[Labelled]) -> dict[int, Path]:
    """By the place of each near copy. One on the other side counts, as it may differ by just a small defect."""
    known = [(example.picture.path, example.side, Glance.at(example.picture)) for example in examples]
    paths, sides, glances = zip(*known, *((j.verdict.path, j.side, j.verdict.glance) for j in judged), strict=True)
    pairs = near_copies([glance.thumbnail for glance in glances], sides)
    return {copy - len(examples): paths[first] for first, copy in pairs if sides[first] == sides[copy]}


def _share(outcomes: Sequence[bool]) -> Share:
    return Share(sum(outcomes), len(outcomes))


def _line(title: str, parts: Sequence[Labelled]) -> list[str]:
    shares = _share([labelled.is_wrong for labelled in parts]), Rates.of(parts).reviewed
    cells = (
        "{:,}: {:.0f}% ({:.0f} to {:.0f})".format(share.right, share.percent or 0, *share.interval or ())
        for share in shares
    )
    return [title, f"{len(parts):,}", *cells]
