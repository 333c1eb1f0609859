"""MMBench and MMStar as rows. They show whether training has harmed a model's general skills (the paper's Table 3).

Under MMBench's circular rule a question counts only if it is answered rightly in every turn of its options. So the
question is the episode, and each turn stands where a criterion would.
"""

import hashlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ccicl_core import images
from ccicl_core.cache import short_hash
from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped, seeded
from ccicl_core.images import as_jpeg, scaled
from ccicl_core.terminal import say
from data_prep.building import folder
from data_prep.building.multiple_choice_files import LETTERS, ChoiceQuestion, read_questions
from data_prep.building.summary import print_notes
from data_prep.files.text import inert
from data_prep.flag_values import BENCHMARKS
from data_prep.manifest import Manifest, SplitCount
from data_prep.media.rendering import RENDERING
from data_prep.options import BuildOptions
from data_prep.problems import InputReport, likewise
from data_prep.rows import IMAGE_TAG, Message, Meta, Row

SUFFIX = "Answer with the letter of the right option only."
LONG_SIDE = 1000  # The configs' pixel limit then leaves every image as it is.
TURN = 1_000_000  # is added to a question's index for each turn of its options
_APPLICABLE = {"seed", "image_size", "episodes", "encoding"}


def build(name: str, root: str | Path | None, out: str | Path, options: BuildOptions) -> Manifest:
    if root is None:
        raise DataError(f"{name}: give its .tsv or .parquet file with --root")
    if unused := options.model_dump(exclude_defaults=True).keys() - _APPLICABLE:
        raise DataError(f"{name}: has no shots or criteria, and takes no --{min(unused).replace('_', '-')}")
    report = InputReport(encoding=options.encoding)
    questions = read_questions(Path(root), report)
    report.stop_on_problems()
    if name == "mmbench" and not all(question.options for question in questions):
        raise DataError(f"{root}: lacks MMBench's columns of options, A to D. Is it MMStar?")
    turns = _circular(questions, report) if name == "mmbench" else [[question] for question in questions]
    seeded(options.seed, "questions").shuffle(turns)
    turns = sorted(turns[: options.episodes], key=lambda questions: questions[0].index)
    if changed := [questions[0].where for questions in turns if _text(questions[0]) != inert(_text(questions[0]))]:
        report.warn(f"{changed[0]}: holds a tag, whose brackets are made harmless{likewise(len(changed))}")

    size = options.image_size or LONG_SIDE
    places = {question.image: question.where for questions in reversed(turns) for question in reversed(questions)}
    names = {
        image: [f"{short_hash(RENDERING, 'whole', size, hashlib.sha256(image).hexdigest())}.jpg"] for image in places
    }

    def render(content: bytes) -> list[bytes]:
        image = images.decode(io.BytesIO(content), places[content]).image
        return [as_jpeg(scaled(image, size) if max(image.size) > size else image)]

    def rows() -> Iterator[Row]:
        for questions in turns:
            for turn, question in enumerate(questions):
                yield _row(question, questions[0], turn, folder.media_path(out, names[question.image][0]))

    manifest = Manifest(
        spec={"name": name, "credit": BENCHMARKS[name]},
        options=options.model_copy(update={"image_size": size}),
        counts={"train": SplitCount(episodes=0), "test": SplitCount(episodes=len(turns))},
        warnings=report.warnings,
    )
    with folder.locked_data(Path(out)):
        folder.write_media(Path(out), names, render, report)
        manifest = folder.write_rows(Path(out), {"train.jsonl": [], "test.jsonl": rows(), folder.SOURCES: []}, manifest)
    print_notes(manifest, Path(out))
    say(f"Built {sum(map(len, turns)):,} rows for {len(turns):,} questions in {out}")
    return manifest


def _circular(questions: Sequence[ChoiceQuestion], report: InputReport) -> list[list[ChoiceQuestion]]:
    """Each question's turns: the file's own, or ours where it has none."""
    turns = []
    for first, *others in grouped(questions, lambda question: question.index % TURN).values():
        if not others:
            turns.append([_turned(first, steps) for steps in range(len(first.options))])
            continue
        turns.append([first, *others])
        if any(_substance(other) != _substance(first) for other in others):
            report.warn(
                f"{first.where}: its turns differ in their options or in the right one, and are kept as they are"
            )
        elif len({question.answer for question in turns[-1]}) < len(first.options):
            report.warn(f"{first.where}: its turns do not put the answer in every place, and are kept as they are")
    return turns


def _substance(question: ChoiceQuestion) -> tuple[list[str], str]:
    return sorted(question.options), question.options[LETTERS.index(question.answer)]


def _turned(question: ChoiceQuestion, steps: int) -> ChoiceQuestion:
    options = question.options[steps:] + question.options[:steps]
    return replace(question, options=options, answer=LETTERS[(LETTERS.index(question.answer) - steps) % len(options)])


def _text(question: ChoiceQuestion) -> str:
    options = [f"{letter}. {option}" for letter, option in zip(LETTERS, question.options, strict=False)]
    return "\n".join(filter(None, [question.hint, question.text, *options, SUFFIX]))


def _row(question: ChoiceQuestion, first: ChoiceQuestion, turn: int, image: str) -> Row:
    return Row(
        messages=[
            Message(role="user", content=f"{IMAGE_TAG}\n{inert(_text(question))}"),
            Message(role="assistant", content=question.answer),
        ],
        images=[image],
        meta=Meta(
            episode=str(first.index),
            criterion=str(turn),
            category=first.category,
            subcategory=first.subcategory,
            shots=[],
            choices=list(LETTERS[: len(question.options) or 4]),
        ),
    )
