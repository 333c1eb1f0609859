"""What plans would do: the steps that are left, what is missing, and what would go to hosted APIs at what cost."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ccicl.experiments.builds import Build
from ccicl.experiments.layout import Layout
from ccicl.experiments.needs import needs_in_words
from ccicl.experiments.pipeline import Pipeline, mark_failed
from ccicl.experiments.plans.parts import Runner
from ccicl.experiments.tasks import Task
from ccicl_core import video
from ccicl_core.consent import confirm
from ccicl_core.errors import FAILURES
from ccicl_core.grouping import grouped
from data_prep.building.build_plan import make_plan
from data_prep.episodes.prompt import CLIP_QUESTION, Style
from data_prep.specs.criteria import Label
from data_prep.specs.spec_file import load_spec
from eval_client.backends.chat import ChatBackend
from eval_client.cost.forecasts import Forecast, sums
from eval_client.cost.prices import dollars
from eval_client.cost.tokens import estimate
from eval_client.job import Job
from eval_client.log.answer_log import LOG_NAME
from eval_client.log.retirements import retirement_of


def describe(work: Pipeline) -> Iterator[str]:
    problems = work.problems()
    yield f"{len(work.tasks):,} cells of {', '.join(plan.name for plan in work.plans)}, in {work.layout.out}"
    yield "\nBuild:"
    for build in work.builds:
        controls = ", with controls" if work.controls and build.takes_controls and work.is_tested(build) else ""
        done = " (built before; a changed source would change it)" if build.is_current(work.layout.data(build)) else ""
        yield f"  {build.name} from {build.data.source or 'its download'}{controls}{done}"
        if needing := [task for task in work.tasks_on(build) if not task.cell.error]:
            try:
                yield f"    {build.try_out(is_trained_on=work.is_trained_on(build))}"
            except FAILURES as error:
                mark_failed(needing, error)
                problems += [str(error)] * (str(error) not in problems)
    forecasts: list[Forecast] = []
    for tasks in grouped(work.tasks, lambda task: task.server).values():
        yield f"\n{tasks[0].runner.title}:"
        yield from _asking(tasks, work, forecasts) if tasks[0].runner.endpoint else _local_steps(tasks, work)
    if costs := [forecast.cost for forecast in forecasts if forecast.cost is not None]:
        yield f"\nHosted APIs: about {dollars(sum(costs))} in all, by estimated tokens. --max-cost sets a limit."
        if (work.layout.out / LOG_NAME).exists() and not all(
            build.is_current(work.layout.data(build)) for build in work.builds
        ):
            yield "It may be less: logged replies are only counted for data that is built."
    yield from needs_in_words(work)
    stopped = sum(bool(task.cell.error) for task in work.tasks)
    yield f"\nMissing, which stops {stopped:,} cells:" if problems else "\nNothing is missing."
    yield from ("  - " + problem.replace("\n", "\n    ") for problem in problems)


def confirm_uploads(work: Pipeline) -> None:
    """Once the data is built, and before any training, so that a long run need not wait for an answer."""
    lines = []
    for tasks in grouped((task for task in work.tasks if not task.cell.error), lambda task: task.server).values():
        runner, forecasts = tasks[0].runner, list[Forecast]()
        if runner.is_asked_by_chat and (backend := runner.backend) and backend.risk:
            steps = list(_asking(tasks, work, forecasts))
            if not forecasts or any(forecast.requests for forecast in forecasts):
                names = ", ".join(dict.fromkeys(task.test.data.title for task in tasks))
                lines += [f"For {runner.title}, this would {backend.risk}: those of {names}.", *steps[1:]]
    if lines:
        confirm("\n".join(lines), "Nothing was sent. To agree beforehand, add --yes. --without NAME leaves one out.")


def _asking(tasks: Sequence[Task], work: Pipeline, forecasts: list[Forecast]) -> Iterator[str]:
    """It adds to `forecasts`."""
    runner, builds = tasks[0].runner, list({task.test.name: task.test for task in tasks}.values())
    yield f"  ask {runner.endpoint} the rows of {len(builds):,} build(s)"
    if runner.is_paid:
        if retirement := retirement_of(runner.model):
            yield f"  Warning: {retirement.in_words(runner.model)}"
        by_build = {build.name: _forecasts(runner, build, work) for build in builds}
        forecasts += (known := [forecast for group in by_build.values() for forecast in group])
        yield f"  {sums(known)}" if known else "  its cost is unknown"
        if any(forecast.cost is None for forecast in known):
            yield "  No price is known for it, so it is not in the total. Its key `price` gives one."
        if known and (unknown := [name for name, group in by_build.items() if not group]):
            yield f"  and those of {', '.join(unknown)}, which cannot be told without the data"


def _local_steps(tasks: Sequence[Task], work: Pipeline) -> Iterator[str]:
    trainings = {task.adapter: (task, task.train) for task in tasks if task.train}
    for task, build in trainings.values():
        is_finished = False
        with suppress(*FAILURES):
            is_finished = build.is_current(work.layout.data(build)) and work.training_of(task, build).is_finished()
        seed = "" if task.cell.seed is None else f", with seed {task.cell.seed}"
        yield f"  train on {build.name}{seed}{' (trained already)' * is_finished}"
    pairs = {(task.adapter, task.test.name) for task in tasks}
    yield f"  serve it with {len(trainings):,} adapter(s), and score {len(pairs):,} pair(s) of a model and a build"


def _forecasts(runner: Runner, build: Build, work: Pipeline) -> list[Forecast]:
    """From the rows and the log where there are rows, else from the spec. None if neither can tell."""
    folder, controls = work.layout.data(build), work.controls and build.takes_controls
    with suppress(*FAILURES):
        if build.is_current(work.layout.data(build)):
            files = [folder, *sorted(folder.glob("controls/*/test.jsonl") if controls else [])]
            return asyncio.run(Job(runner.backend_options(), files, work.layout.out).forecast())
        if not build.data.is_general:
            return _from_the_spec(runner, build, controls)
    return []


def _from_the_spec(runner: Runner, build: Build, controls: bool) -> list[Forecast]:
    data, options = build.data, build.options
    spec = load_spec(data.spec)
    if all(category.counted for category in spec.categories.values()):
        episodes = min(sum(sub.test for _, _, sub in spec.subcategories()), options.episodes or 10**9)
        of_clips = spec.question == CLIP_QUESTION
    else:
        tested = make_plan(data.spec, build.paths, options).episodes["test"]
        episodes, of_clips = len(tested), any(episode.query.span for episode in tested)
    price = ChatBackend(runner.backend_options()).pricing.price(runner.model)

    def forecast(episodes: int, shots: int) -> Forecast:
        frames, requests = (options.frames or video.FRAMES) if of_clips else 1, episodes * options.criteria
        labelled: list[tuple[str, Label]] = [("a sub-category", "Yes")] * shots
        images = frames * (1 if options.prompt == "text" else shots + 1)
        style = Style(spec.question, spec.wording, options.prompt)
        prompt = "".join([style.system or "", *style.dialogue(labelled, frames)])
        size = options.long_side(of_clips=of_clips)
        each = estimate(runner.model, prompt, [(size, size)] * images, reasons=options.prompt == "cot")
        into, back = requests * each[0], requests * each[1]
        unpriced = Forecast(runner.model, Path(build.name), requests, requests * images, into, back, None, None, False)
        return replace(unpriced, cost=price.of(into, back)) if price else unpriced

    shots, few = options.shots // 3 * (options.criteria + 1), min(episodes, Layout.control_episodes or episodes)
    return [forecast(episodes, shots), *([forecast(few, 4), forecast(few, shots)] if controls else [])]
