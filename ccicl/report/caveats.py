"""Where what was run falls short of the paper's models and data, and where a cell is not whole."""

from collections.abc import Iterator, Sequence

from ccicl.report.published import paper_sizes
from ccicl.report.reading.entries import Entry
from ccicl_core.errors import first_cause
from ccicl_core.grouping import grouped
from data_prep.files.text import MODEL_LABELLED
from data_prep.recipes import recipe_named


def caveats(entries: Sequence[Entry]) -> list[str]:
    notes = []
    if stand_ins := stand_ins_of(entries):
        notes.append(f"Stand-ins: {'; '.join(stand_ins)}. Their scores say nothing of what they stand for.")
    for group in grouped(entries, lambda entry: entry.data.label).values():
        if answered := [entry for entry in group if entry.answers]:
            fullest = max(answered, key=lambda entry: len(entry.answers.rows.episodes) if entry.answers else 0)
            notes += _of_data(
                fullest,
                is_trained_on=any(entry.trained_on and entry.trained_on.role == fullest.data.role for entry in entries),
            )
    if any(paper_sizes(entry.data.paper_name) and not entry.data.stands_for for entry in entries if entry.answers):
        notes.append(
            "The paper's own sample, tiers and prompt are not published. Ours has other images, inferred tiers for "
            "the test categories, model-labelled ones for training, and our wording."
        )
    if any(entry.variant.criteria == 3 or (entry.adapter and entry.adapter.criteria == 3) for entry in entries):
        notes.append(
            "Three criteria depart from the paper, which gives no cut for the third: our cut is model-labelled, and "
            "each set has four shots, one of each tier."
        )
    recipes = dict.fromkeys(entry.adapter.recipe for entry in entries if entry.adapter)
    return notes + [caveat for name in recipes if (caveat := recipe_named(name).caveat)]


def stand_ins_of(entries: Sequence[Entry]) -> list[str]:
    named = dict.fromkeys(named for entry in entries for named in (entry.model, entry.data) if named.stands_for)
    return [
        f"{title} for {', '.join(str(named.stands_for) for named in alike)}"
        for title, alike in grouped(named, lambda named: named.title).items()
    ]


def _of_data(entry: Entry, *, is_trained_on: bool) -> Iterator[str]:
    if not entry.answers:
        return
    rows, manifest, label = entry.answers.rows, entry.manifest, entry.data.label
    if (sizes := paper_sizes(entry.data.paper_name)) and not rows.control:
        ours = {"test": len(rows.episodes)}
        ours |= {"training": manifest.counts["train"].episodes} if manifest and is_trained_on else {}
        theirs = dict(zip(("training", "test"), sizes, strict=True))
        if short := [
            f"{count:,} of its {theirs[split]:,} {split}" for split, count in ours.items() if count < theirs[split]
        ]:
            yield f"{label} falls short of the paper, with {' and '.join(short)} episodes."
    if rows.is_multiple_choice and manifest and len(rows.episodes) == manifest.options.episodes:
        yield f"{label} falls short of the paper, with a sample of {len(rows.episodes):,} questions."
    if entry.data.paper_name == "medical" and not entry.data.stands_for and not rows.questions[0].row.meta.view:
        yield f"{label} has no table of views, so its shots come from any view. The paper's are from the query's."
    if manifest and any(MODEL_LABELLED in warning for warning in manifest.warnings):
        yield f"{label} was built with model-labelled tiers, clips or views that are not marked as reviewed."


def problem(entry: Entry) -> str:
    """What is wrong with one cell, if anything."""
    if not (entry.answers and (result := entry.result)):
        return f"Not run: {first_cause(entry.error)}" if entry.error else "Not run yet."
    sentences = []
    if result.failed:
        whole = f"{len(result.outcomes):,} of {len(entry.answers.rows.episodes):,}"
        sentences.append(f"Partial, and may mislead: only {whole} episodes have all their replies.")
    elif entry.error or any(answers.result.failed for answers in entry.controls):
        sentences.append("Its controls are not finished.")
    if unreadable := result.unparsed + result.refused:
        sentences.append(f"{unreadable:,} of {result.replies:,} replies gave no answer, and count as wrong.")
    return " ".join([*sentences, *doubts(entry)])


def doubts(entry: Entry) -> list[str]:
    """Of its own answers and those to its controls."""
    return list(
        dict.fromkeys(
            doubt for answers in (entry.answers, *entry.controls) if answers for doubt in answers.result.doubts
        )
    )


def doubts_by_model(entries: Sequence[Entry]) -> list[str]:
    return list(dict.fromkeys(f"{entry.label}: {doubt}" for entry in entries for doubt in doubts(entry)))
