"""Scores a model's logged replies, beside what the blind policies get on the same episodes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from data_prep.episodes.baselines import policies_for
from eval_client.log.answer_log import AnswerLog, Subject
from eval_client.log.doubts import doubts_about
from eval_client.questions.row_file import RowFile, RowQuestion
from eval_client.scoring.intervals import Share
from eval_client.scoring.scores import Measures, Outcome, Scores, answer_pairs, score, shares

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True, repr=False)
class Group:
    """Some episodes, as a model answered them, and as each blind policy would."""

    outcomes: Sequence[Outcome]
    blind: Mapping[str, Sequence[Outcome]]

    def __repr__(self) -> str:
        return f"Group({self.scores})"

    @cached_property
    def scores(self) -> Scores:
        return score(self.outcomes)

    @cached_property
    def shares(self) -> Measures[Share]:
        return shares(self.outcomes)

    @cached_property
    def baselines(self) -> dict[str, Scores]:
        return {name: score(outcomes) for name, outcomes in self.blind.items()}

    @cached_property
    def best_blind(self) -> str:
        return max(self.blind, key=lambda name: sum(outcome.is_right for outcome in self.blind[name]))

    def by_category(self) -> dict[str, "Group"]:
        return self._split(lambda outcome: outcome.category)

    def by_subcategory(self) -> dict[tuple[str, str], "Group"]:
        return self._split(lambda outcome: (outcome.category, outcome.subcategory))

    def _split(self, key: Callable[[Outcome], K]) -> dict[K, "Group"]:
        places: dict[Any, list[int]] = defaultdict(list)
        for place, outcome in enumerate(self.outcomes):
            places[key(outcome)].append(place)
        return {
            name: Group(
                [self.outcomes[place] for place in group],
                {policy: [outcomes[place] for place in group] for policy, outcomes in self.blind.items()},
            )
            for name, group in sorted(places.items())
        }

    def _details(self) -> dict[str, Any]:
        return {
            "shares": {name: share.as_json() for name, share in vars(self.shares).items()},
            "blind_baselines": {name: asdict(scores) for name, scores in self.baselines.items()},
        }


@dataclass(frozen=True, repr=False)
class Result(Group):
    """One model on one file. Only episodes with a reply to every row are scored."""

    model: str
    data: Path
    rows: str  # the file's fingerprint
    criteria: tuple[str, ...]  # in the order of each outcome's answers, the strictest first
    is_multiple_choice: bool
    agreement: dict[str, int]  # how many replies equal each blind policy's answer
    replies: int
    unparsed: int
    cut_off: int  # of the unparsed
    refused: int
    failed: int
    reply_models: dict[str, int]  # how many replies name each model
    other_models: tuple[str, ...]  # those of them that are not the one asked for
    cost: float | None  # of the replies, in US dollars
    control: str | None = None
    form: tuple[object, ...] = ()  # of its rows
    doubts: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Result({', '.join(f'{name}={value!r}' for name, value in self.as_json().items())})"

    @property
    def answer_pairs(self) -> dict[tuple[str | None, ...], int]:
        return answer_pairs(self.outcomes)

    def as_json(self, *, details: bool = False) -> dict[str, Any]:
        counts = {"unparsed": self.unparsed, "refused": self.refused, "failed": self.failed}
        summary = {"model": self.model, "data": self.data.as_posix(), **asdict(self.scores), **counts}
        summary |= {"doubts": list(self.doubts)} if self.doubts else {}
        if not details:
            return summary
        return {
            **summary,
            **self._details(),
            "answer_pairs": [
                {"answers": dict(zip(self.criteria, answers, strict=True)), "episodes": count}
                for answers, count in self.answer_pairs.items()
            ],
            "categories": [{"category": name, **group._details()} for name, group in self.by_category().items()],
            "subcategories": [
                {"category": category, "subcategory": name, **group._details()}
                for (category, name), group in self.by_subcategory().items()
            ],
            "reply_models": self.reply_models,
            "cost": self.cost,
            "control": self.control,
        }


def logged_result(log: AnswerLog, subject: Subject, rows: RowFile) -> Result:
    """An unparsed or refused reply is wrong. A failed request is no answer, so its episode is not scored."""
    policies = policies_for(rows.episodes[0][0].row)
    criteria, outcomes, costs = _strictest_first(rows), [], dict[str, float]()
    blind: dict[str, list[Outcome]] = {name: [] for name in policies}
    counts, agreement, named = Counter[str](), dict.fromkeys(policies, 0), Counter[str]()
    for unsorted in rows.episodes:
        episode, labels = sorted(unsorted, key=lambda question: criteria[question.criterion]), []
        logprobs = []
        for question in episode:
            if reply := log.get(subject, question):
                labels.append(label := reply.answer(question.choices, question.words))
                logprobs.append(reply.logprobs)
                counts["replies"] += 1
                counts["unparsed"] += label is None and not reply.refused
                counts["cut_off"] += label is None and reply.cut_off
                counts["refused"] += reply.refused
                named.update([reply.model] if reply.model else [])
                costs |= {} if reply.cost is None else {question.digest: reply.cost}
                for name, policy in policies.items():
                    agreement[name] += label == policy(question.row)
        if len(labels) == len(episode):
            outcome = _outcome(episode, labels)
            outcomes.append(replace(outcome, logprobs=tuple(logprobs)))
            for name, policy in policies.items():
                said = _shared(tuple(policy(question.row) for question in episode))
                blind[name].append(outcome if said == outcome.predictions else replace(outcome, predictions=said))
    return Result(
        outcomes=outcomes,
        blind=blind,
        model=subject.name,
        data=rows.path,
        rows=rows.fingerprint,
        criteria=tuple(criteria),
        is_multiple_choice=rows.is_multiple_choice,
        agreement=agreement,
        replies=counts["replies"],
        unparsed=counts["unparsed"],
        cut_off=counts["cut_off"],
        refused=counts["refused"],
        failed=len(rows.questions) - counts["replies"],
        reply_models=dict(named.most_common()),
        other_models=tuple(name for name, _ in named.most_common() if subject.is_not(name)),
        cost=sum(costs.values()) if costs else None,
        control=rows.control,
        form=rows.form,
        doubts=(*filter(None, [rows.doubt]), *doubts_about(log, subject, rows.questions)),
    )


def _strictest_first(rows: RowFile) -> dict[str, int]:
    """Each criterion's place. Shots count too, so that a sample of invariant queries gives the same order."""
    flagged: Counter[str] = Counter()
    for question in rows.questions:
        flagged[question.criterion] += [question.truth, *question.shot_labels].count("Yes")
    return {name: place for place, name in enumerate(sorted(flagged, key=lambda name: (-flagged[name], name)))}


def _outcome(episode: Sequence[RowQuestion], labels: Sequence[str | None]) -> Outcome:
    meta = episode[0].row.meta
    return Outcome(
        _shared(tuple(question.truth for question in episode)),
        _shared(tuple(labels)),
        meta.episode,
        meta.category,
        meta.subcategory,
        episode[0].query,
        bool(meta.choices),
        meta.control == "flipped-labels",
        _shared(tuple(tuple(question.row.meta.shots) for question in episode)),
    )


@lru_cache(maxsize=1024)
def _shared(value: K) -> K:
    """One copy for all episodes that have an equal one."""
    return value
