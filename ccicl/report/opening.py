"""The picture and the few sentences that a report opens with."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ccicl.episode_picture import Tile, draw_episode
from ccicl.report.caveats import doubts_by_model, stand_ins_of
from ccicl.report.reading.entries import Scored, Study, plain_ones
from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped
from ccicl_core.images import decode_file
from data_prep.rows import Row, locate_image
from eval_client.output.sentences import p_value
from eval_client.scoring.comparison import beats_blind, lead_over_blind
from eval_client.scoring.control_findings import Finding

MOST_DATA_SETS = 6
TITLE = "Do the models follow the criterion?"
TASK = (
    "Each picture is asked about once per criterion, and only the examples' labels say which one applies. "
    "Yes means an anomaly. Such an episode counts only if all its answers are right."
)
SCORES = (
    "CS is the percentage right among episodes whose answer depends on the criterion, CI among the others, and Overall "
    "among all. Read each against the blind policies: repeating the examples' commonest label scores CS 100 and CI 0."
)


def first_episode(scored: Sequence[Scored]) -> bytes | None:
    """A picture of one whose answer depends on the criterion, with the right answers. A clip is its middle frame."""
    for entry, result in plain_ones(scored):
        if not (answers := entry.answers):
            continue
        sensitive = (episode for episode in answers.rows.episodes if len({question.truth for question in episode}) > 1)
        if rows := {question.criterion: question.row for question in next(sensitive, ())}:
            with suppress(DataError, OSError, ValueError):  # Its pictures are gone, or its shots are text.
                return _drawn(rows[result.criteria[0]], rows[result.criteria[-1]], answers.folder or Path())
    return None


def _drawn(strict: Row, lenient: Row, folder: Path) -> bytes:
    frames = strict.meta.frames or 1
    labels = ([*(shot.label for shot in row.meta.shots), row.answer] for row in (strict, lenient))
    *shots, query = (
        Tile(decode_file(locate_image(name, folder / "test.jsonl")).image, (first == "Yes", second == "Yes"))
        for name, first, second in zip(strict.images[frames // 2 :: frames], *labels, strict=True)
    )
    return draw_episode(shots, query, ("No", "Yes"))


def findings(studies: Sequence[Study], scored: Sequence[Scored]) -> list[str]:
    plain = plain_ones(scored)
    usual = [pair for pair in plain if not pair[0].form_words] or plain
    sets = list(grouped(usual, lambda pair: pair[0].data_label).items())[:MOST_DATA_SETS]
    sentences = [_on_one_set(data, group) for data, group in sets]
    entries = [entry for study in studies for entry in study.entries]
    if stand_ins_of(entries):
        sentences.append("Some models or data sets here are stand-ins, so these are not the paper's results.")
    if unfinished := sum(not entry.result or bool(entry.result.failed or entry.error) for entry in entries):
        sentences.append(
            f"{unfinished:,} of {len(entries):,} cells are missing or partial; each table's notes say why."
        )
    return [*sentences, *doubts_by_model(entries)]


def _on_one_set(data: str, scored: Sequence[Scored]) -> str:
    whole = [pair for pair in scored if not pair[1].failed] or scored
    entry, result = max(whole, key=lambda pair: pair[1].scores.overall or 0)
    lead = lead_over_blind(result)
    sentence = (
        f"On {data}, the best Overall is {lead.second.percent:.1f} in {lead.total:,} episodes, by {entry.label}. "
        f"Does that beat the best blind policy's {lead.first.percent:.1f}? "
        f"{beats_blind(lead).capitalize()} ({p_value(lead.p_value)}, paired)."
    )
    if entry.reading:
        sentence += f" By the controls, it {entry.reading.finding}."
    if others := [other.reading.finding for other, _ in scored if other.reading and other is not entry]:
        sentence += f" {_of_the_others(others)}"
    return sentence


def _of_the_others(found: Sequence[Finding]) -> str:
    reading = sum(finding in (Finding.READS, Finding.PROBABLY, Finding.PARTLY) for finding in found)
    if not reading:
        return "Of the other models, none is shown to read the examples."
    seem = "seems" if reading == 1 else "seem"
    return f"Of the other models, {reading} of {len(found)} {seem} to read the examples, at least in part."
