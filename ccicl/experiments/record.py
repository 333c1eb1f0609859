"""plans/NAME.json: where each cell of a plan stands, and under what the log has its answers."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel

from ccicl.experiments.plans.plan import Tuning, Variant
from ccicl_core.files import write_whole
from ccicl_core.formats import Frozen, known_format, read_json
from eval_client.log.answer_log import Subject

RECORD_FORMAT = 1
Place = tuple[object, ...]


class Named(Frozen):
    """A model or a data set in a plan's place for one."""

    role: str  # the plan's name
    title: str  # of what was run
    stands_for: str | None = None  # the title of the plan's own, if this is a stand-in
    paper_name: str | None = None  # if the plan's own is one of the paper's

    @property
    def label(self) -> str:
        return f"{self.title} (for {self.stands_for})" if self.stands_for else self.title


class Cell(BaseModel):
    """One model, with or without an adapter, on one form of one data set."""

    model: Named
    adapter: Tuning | None = None
    trained_on: Named | None = None
    data: Named
    variant: Variant
    seed: int | None = None  # one of the plan's `seeds`
    settings: str  # a digest of all that it was asked to run with
    subject: str | None = None  # The log's name for the model,
    identity: str | None = None
    rows: list[str] = []  # and its fingerprints of the rows and then of their controls.
    folder: str | None = None  # of the rows; like the adapter's, from the run's own
    adapter_folder: str | None = None
    error: str | None = None

    @property
    def logged_as(self) -> Subject | None:
        """None until a run has reached it."""
        return Subject(self.subject, self.identity) if self.subject and self.identity else None

    @property
    def roles(self) -> set[str]:
        return {named.role for named in (self.model, self.trained_on, self.data) if named}

    @property
    def place(self) -> Place:
        trained_on = self.trained_on and self.trained_on.role
        return self.model.role, self.adapter, trained_on, self.data.role, self.variant, self.seed

    def or_earlier(self, earlier: "Cell | None") -> "Cell":
        """An earlier run's answers to the same cell stand until this run has its own, and so do its controls'."""
        is_same = earlier and earlier.settings == self.settings and self.rows[:1] in ([], earlier.rows[:1])
        if not (earlier and is_same and earlier.identity):
            return self
        if self.identity == earlier.identity and len(self.rows) == 1:
            return self.model_copy(update={"rows": earlier.rows})
        return self if self.identity else earlier


class PlanRecord(BaseModel):
    format: Annotated[int, known_format(RECORD_FORMAT)] = RECORD_FORMAT
    name: str
    title: str
    paper: str
    figure: str | None = None
    cross_domain: bool
    cells: list[Cell]

    def write(self, out: Path) -> None:
        write_whole(record_path(out, self.name), f"{self.model_dump_json(indent=1, exclude_none=True)}\n".encode())


def record_path(out: Path, name: str) -> Path:
    return out / "plans" / f"{name}.json"


def read_record(path: Path) -> PlanRecord:
    advice = "The answers are in the log, so it may be deleted."
    return read_json(path, PlanRecord, "not a record of ccicl reproduce", advice)


def earlier_cells(out: Path, name: str) -> dict[Place, Cell]:
    path = record_path(out, name)
    return {cell.place: cell for cell in read_record(path).cells} if path.exists() else {}
