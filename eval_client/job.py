"""One evaluation: its rows are read and sampled, and then put to a backend and scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ccicl_core.errors import EvalError
from ccicl_core.terminal import say
from data_prep.flag_values import DEFAULT_SEED
from eval_client.backends.opening import open_backend
from eval_client.backends.protocol import Backend, BackendOptions, check_range
from eval_client.cost.forecasts import Forecast
from eval_client.log.answer_log import AnswerLog, open_log
from eval_client.questions.row_file import RowFile, load_rows
from eval_client.questions.sample import in_fair_order, sample
from eval_client.scoring.results import Result, logged_result


@dataclass(frozen=True)
class Job:
    options: BackendOptions
    data: Sequence[Path] = ()
    out: Path = Path("results")
    limit: int | None = None
    seed: int = DEFAULT_SEED

    @classmethod
    def from_flags(
        cls, data: Sequence[Path], out: Path, limit: int | None = None, seed: int = DEFAULT_SEED, **flags: Any
    ) -> Self:
        """Raises ValueError for a flag that is out of range."""
        check_range("limit", limit)
        return cls(BackendOptions.among(flags), data, out, limit, seed)

    @cached_property
    def backend(self) -> Backend:
        return open_backend(self.options)

    @cached_property
    def _samples(self) -> list[tuple[RowFile, RowFile]]:
        """The rows to ask of each file, with the whole file."""
        paths = self.data or [path for path in sorted(Path("data").glob("*/test.jsonl")) if path.stat().st_size]
        if not paths:
            raise EvalError("there is no data/*/test.jsonl here; run `make data`, or name a file with --data")
        files = list({rows.path.resolve(): rows for rows in map(load_rows, paths)}.values())
        for rows in files:
            if rows.doubt:
                say(f"Warning: {rows.path}: {rows.doubt}")
        return [(sample(rows, self.limit, self.seed), rows) for rows in self._answerable(files)]

    def _answerable(self, files: Sequence[RowFile]) -> list[RowFile]:
        """The others are refused if the user named them, and else passed over."""
        usable: list[RowFile] = []
        for rows in files:
            if not (problem := self._problem(rows)):
                usable.append(rows)
                continue
            if self.data or (not usable and rows is files[-1]):
                raise EvalError(problem)
            say(f"{problem}, so it is left out.")
        return usable

    def _problem(self, rows: RowFile) -> str | None:
        backend = self.backend
        if not (backend.reads_text or all(question.has_pictured_shots for question in rows.questions)):
            return f"{rows.path}: its rows have no pictured shots for {backend.address} to compare the query with"
        if not backend.reads_clips and any(question.frames > 1 for question in rows.questions):
            return f"{rows.path}: its rows show clips, and {backend.address} reads only images"
        return None

    async def forecast(self) -> list[Forecast]:
        return await self.backend.forecast(self._samples, AnswerLog(self.out))

    async def run(self) -> tuple[list[Result], EvalError | None]:
        """The scores, and what ended the run early. What has been answered by then is still worth showing."""
        self.backend.check_key()
        self.backend.check_rows([whole for _, whole in self._samples])
        files = [rows for rows, _ in self._samples]
        # Wherever a limit on cost stops the run, what has been scored is then a fair sample.
        ordered = files if self.options.max_cost is None else [in_fair_order(rows, self.seed) for rows in files]
        await self.backend.models()
        with open_log(self.out) as log:
            subjects, ending = await self.backend.identify(log), None
            try:
                for subject in subjects:
                    for rows, whole in self._samples:
                        log.add_evaluation(subject, whole, rows)
                await self.backend.answer(subjects, ordered, log)
            except EvalError as error:
                ending = error
            return [logged_result(log, subject, rows) for subject in subjects for rows in files], ending
