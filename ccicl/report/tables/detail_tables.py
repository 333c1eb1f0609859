"""The tables beside the scores: the controls' findings, reasoning traces, and every reply."""

from collections.abc import Iterator, Sequence

from ccicl.report.reading.entries import Answers, Scored
from ccicl.report.tables.table import CsvLine, Line, Table, Value, figure_value, shortened
from ccicl_core.grouping import grouped
from eval_client.questions.reply import Reply
from eval_client.questions.row_file import RowQuestion

TRACES, TRACE_CHARACTERS = 2, 1200  # for each data set


def controls_table(scored: Sequence[Scored]) -> Table | None:
    if not (controlled := [(entry, result) for entry, result in scored if entry.controls]):
        return None
    names = list(dict.fromkeys(str(answers.rows.control) for entry, _ in controlled for answers in entry.controls))
    lines, records = [], []
    for data, group in grouped(controlled, lambda pair: pair[0].data_label).items():
        lines.append(Line("heading", [Value(data)]))
        for entry, result in group:
            shares = {answers.rows.control: answers.result.shares.overall for answers in entry.controls}
            finding = (
                Value(entry.reading.finding.capitalize(), _sentence(entry.reading.evidence))
                if entry.reading
                else Value()
            )
            controls = (figure_value(shares[name]) if name in shares else Value() for name in names)
            lines.append(Line("ours", [Value(entry.label), figure_value(result.shares.overall), *controls, finding]))
            record: CsvLine = {"model": entry.label, "data": data, "plain": result.scores.overall}
            record |= {name: shares[name].percent if name in shares else None for name in names}
            records.append(record | {"finding": finding.text, "evidence": finding.small})
        entry, result = group[0]
        blind = {answers.rows.control: answers.result for answers in entry.controls} | {None: result}
        best = (
            blind[name].baselines[blind[name].best_blind].overall if name in blind else None for name in (None, *names)
        )
        values = [Value() if percent is None else figure_value(percent) for percent in best]
        lines.append(Line("blind", [Value("Best blind policy"), *values, Value()]))
    header = [Value(name) for name in ("Model", "Overall", *map(str.capitalize, names), "Finding")]
    note = (
        "Overall, on the plain rows and on each control. On crossed rows two shots swap their labels, so counting "
        "earns nothing, and only a score above 50 shows reading. A score that stays when the shots are blanked, or "
        "their labels shuffled, owes nothing to what they show."
    )
    return Table("Controls: do the models read the examples?", [header], lines, records, [("", note)], is_prose=True)


def _sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."


def reasoning_table(scored: Sequence[Scored]) -> Table | None:
    """Figure 6. The episodes are the first sensitive ones, and are not picked by their outcome."""
    asked = [(entry, entry.answers) for entry, _ in scored if entry.variant.prompt == "cot" and entry.answers]
    lines, records = [], []
    for data, group in grouped(asked, lambda pair: pair[0].data_label).items():
        group = [pair for pair in group if not pair[0].is_method]
        episodes = group[0][1].rows.episodes if group else ()
        for episode in [episode for episode in episodes if len({each.row.answer for each in episode}) > 1][:TRACES]:
            for question in episode:
                meta = question.row.meta
                asked_as = (
                    f"{data}: {meta.episode}, criterion {meta.criterion}. The right answer is {question.row.answer}."
                )
                lines.append(Line("heading", [Value(asked_as)]))
                for entry, answers in group:
                    if reply := answers.reply(question):
                        trace = shortened("\n".join(filter(None, [reply.reasoning, reply.text])), TRACE_CHARACTERS)
                        lines.append(
                            Line(
                                "ours",
                                [Value(entry.label), Value(reply.answer(None, question.words) or "none"), Value(trace)],
                            )
                        )
                        records.append(_record(entry.label, data, question, reply))
    header = [Value(name) for name in ("Model", "Answer", "Reply")]
    note = f"The first {TRACES} sensitive episodes of each data set, whatever their outcome."
    return Table("Reasoning", [header], lines, records, [("", note)], is_prose=True) if records else None


def reply_records(scored: Sequence[Scored]) -> Iterator[CsvLine]:
    for entry, _ in scored:
        files: list[Answers] = [*filter(None, [entry.answers]), *entry.controls]
        for answers in files:
            for question in answers.rows.questions:
                if reply := answers.reply(question):
                    yield _record(entry.label, entry.data_label, question, reply)


def _record(model: str, data: str, question: RowQuestion, reply: Reply) -> CsvLine:
    meta = question.row.meta
    return {
        "model": model,
        "data": data,
        **{name: getattr(meta, name) for name in ("control", "episode", "category", "subcategory", "criterion")},
        "truth": question.row.answer,
        "answer": reply.answer(question.choices, question.words),
        "reply": reply.text,
        "reasoning": reply.reasoning,
    }
