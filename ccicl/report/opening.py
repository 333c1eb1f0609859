"""The few sentences that a report opens with."""

from collections.abc import Sequence

from ccicl.report.caveats import stand_ins_of
from ccicl.report.reading.entries import Scored, Study, plain_ones
from ccicl_core.grouping import grouped
from eval_client.scoring.comparison import difference
from eval_client.scoring.control_findings import Finding
from eval_client.scoring.intervals import SIGNIFICANCE

MOST_DATA_SETS = 6
TITLE = "Do the models follow the criterion?"
MEANING = (
    "Each query is asked once per criterion, from strict to lenient, and only the labels of a few example pictures "
    "tell the model which one applies. An episode counts only if all its answers are right. CS is the percentage right "
    "among queries whose answer depends on the criterion, CI among the others, and Overall among all.",
    "A high CS alone proves nothing: with two criteria, repeating the examples' commonest label scores CS 100 and "
    "CI 0 with no look at any picture. So read each score against the blind policies beneath it.",
)


def findings(studies: Sequence[Study], scored: Sequence[Scored]) -> list[str]:
    plain = plain_ones(scored)
    usual = [pair for pair in plain if not pair[0].variant.words] or plain
    sets = list(grouped(usual, lambda pair: pair[0].data_label).items())[:MOST_DATA_SETS]
    sentences = [_on_one_set(data, some) for data, some in sets]
    entries = [entry for study in studies for entry in study.entries]
    if stand_ins_of(entries):
        sentences.append("Some models or data sets here are stand-ins, so these are not the paper's results.")
    if unfinished := sum(not entry.result or bool(entry.result.failed or entry.error) for entry in entries):
        sentences.append(
            f"{unfinished:,} of {len(entries):,} cells are missing or partial; each table's notes say why."
        )
    return sentences


def _on_one_set(data: str, scored: Sequence[Scored]) -> str:
    whole = [pair for pair in scored if not pair[1].failed] or scored
    entry, result = max(whole, key=lambda pair: pair[1].scores.overall or 0)
    lead = difference(result.blind[result.best_blind], result.outcomes)
    if lead.only_second <= lead.only_first:
        against = "That is no better than"
    else:
        against = (
            "That is clearly above" if lead.p_value < SIGNIFICANCE else "By chance alone it could be that far above"
        )
    sentence = (
        f"On {data}, the best Overall is {lead.second.percent:.1f} in {lead.total:,} episodes, by {entry.label}. "
        f"{against} the best blind policy's {lead.first.percent:.1f}."
    )
    if entry.reading:
        sentence += f" By the controls, it {entry.reading.finding}."
    if others := [one.reading.finding for one, _ in scored if one.reading and one is not entry]:
        sentence += f" {_of_the_others(others)}"
    return sentence


def _of_the_others(found: Sequence[Finding]) -> str:
    reading = sum(one in (Finding.READS, Finding.PROBABLY, Finding.PARTLY) for one in found)
    if not reading:
        return "Of the other models, none is shown to read the examples."
    seem = "seems" if reading == 1 else "seem"
    return f"Of the other models, {reading} of {len(found)} {seem} to read the examples, at least in part."
