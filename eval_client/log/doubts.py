"""What the log shows that a reader of a model's scores must know. Every table, comparison and report repeats it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from data_prep.rows import IMAGE_TAG
from eval_client.log.answer_log import AnswerLog, Subject
from eval_client.questions.question import Question

LEAST_IMAGE_TOKENS = 6
ENOUGH_ROWS = 4  # Other weights do not give the same six decimals this often.


def like_its_base(base: str) -> str:
    return (
        f"It gives exactly the log-probabilities of {base}, so the adapter has no effect, or the same weights are "
        "served twice. `python -m serve --dry-run` checks an adapter's files."
    )


def doubts_about(log: AnswerLog, subject: Subject, questions: Sequence[Question]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_doubts(log, subject, questions)))


def _doubts(log: AnswerLog, subject: Subject, questions: Sequence[Question]) -> Iterator[str]:
    weights = log.weights.get(subject)
    if retirement := subject.retirement:
        yield retirement.in_words(subject.name)
    if weights and weights.changed:
        yield "Its weights changed while it was being asked, so its answers may be mixed."
    elif weights and weights.unchecked:
        yield "Its weights could not be checked after it was asked, so a change in them would have gone unseen."
    named = Counter(reply.model for question in questions if (reply := log.get(subject, question)) and reply.model)
    if (is_other := any(map(subject.is_not, named))) or len(named) > 1:
        names = ", ".join(f"{name} ({count:,})" for name, count in named.most_common(5))
        what = "not the model that was asked for" if is_other else "more than one model"
        yield f"Its replies name {names}, which is {what}."
    if _has_no_room_for_images(log, subject, questions):
        yield "The server counts too few input tokens for the images, so it seems to drop them and read only the text."
    if base := (weights and weights.same_as) or _twin(log, subject, questions):
        yield like_its_base(base)
    yield from (reply.doubt for question in questions if (reply := log.get(subject, question)) and reply.doubt)


def _has_no_room_for_images(log: AnswerLog, subject: Subject, questions: Sequence[Question]) -> bool:
    """In every reply that has a count. Text takes about a token for each word or sign, and a template some more."""
    spare = [
        (reply.input_tokens - len(re.findall(r"\w+|[^\w\s]", question.text.replace(IMAGE_TAG, ""))))
        / len(question.images)
        for question in questions
        if question.images and (reply := log.get(subject, question)) and reply.input_tokens
    ]
    return bool(spare) and max(spare) < LEAST_IMAGE_TOKENS


def _twin(log: AnswerLog, subject: Subject, questions: Sequence[Question]) -> str | None:
    """A model that was asked earlier on the same server, and gave the same numbers for every row that both answered."""
    for other in takewhile(lambda earlier: earlier != subject, log.counts):
        if other.name != subject.name and other.identity.partition(" ")[0] == subject.identity.partition(" ")[0]:
            same = 0
            for question in questions:
                if (theirs := log.get(other, question)) and (ours := log.get(subject, question)):
                    if theirs.logprobs != ours.logprobs:
                        break
                    same += any((ours.logprobs or {}).values())  # Certainty is 0 for any model.
            else:
                if same >= ENOUGH_ROWS:
                    return other.name
    return None
