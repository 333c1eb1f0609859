"""`--swap` and `--without`: other models and data sets in the places of a plan's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field

from ccicl.experiments.plans.parts import DataSet, Runner, ShortName, data_fields, is_path, runner_fields
from ccicl.experiments.plans.plan import Plan, Sizes, checked, read_file
from ccicl_core.commands import FUNCTION
from ccicl_core.engines.flag_values import MODEL_NAMES
from ccicl_core.engines.models import is_model_file
from ccicl_core.errors import DataError
from ccicl_core.terminal import say
from ccicl_core.vision.methods import BASELINE
from data_prep.flag_values import BENCHMARKS, BUILT_IN
from eval_client.chat.request_settings import RequestSettings
from eval_client.log.retirements import retirement_of

CPU = "cpu"
P = TypeVar("P", Runner, DataSet)


class _SwapFile(Sizes):
    models: dict[ShortName, str | dict[str, Any]] = Field(default={})
    data: dict[ShortName, str | dict[str, Any]] = Field(default={})
    without: list[ShortName] = Field(default=[])


@dataclass(frozen=True)
class _Swap:
    role: str
    fields: dict[str, Any]
    where: str
    folder: Path  # at which its paths start


@dataclass
class Swaps:
    episodes: int | None = None
    image_size: int | None = None
    without: list[str] = field(default_factory=list)
    request: dict[str, Any] = field(default_factory=dict)  # the request settings that flags give every model
    _swaps: dict[type, list[_Swap]] = field(default_factory=lambda: {Runner: [], DataSet: []})

    def add(self, later: _SwapFile, where: str, folder: Path = Path()) -> None:
        """It wins over the earlier ones. To swap a name takes it off the list of those left out."""
        self.episodes, self.image_size = later.episodes or self.episodes, later.image_size or self.image_size
        self.without = [*(name for name in self.without if name not in {*later.models, *later.data}), *later.without]
        self._swaps[Runner] += [
            _Swap(role, runner_fields(given), where, folder) for role, given in later.models.items()
        ]
        self._swaps[DataSet] += [
            _Swap(role, data_fields(given, folder), where, folder) for role, given in later.data.items()
        ]

    def applied(self, planned: P) -> P:
        """A swap that names a model or a spec replaces the plan's entry. Any other changes only what it says."""
        part = planned
        for swap in (candidate for candidate in self._swaps[type(planned)] if candidate.role == planned.role):
            kept = {} if {"model", "spec"} & swap.fields.keys() else part.fields_from_anywhere()
            part = checked(type(planned), kept | swap.fields, f"{swap.where}: {swap.role}", swap.folder)
        if not (isinstance(part, Runner) and part.is_asked_by_chat):
            return part
        gone = retirement_of(part.model) if part.is_paid else None  # The one that would answer is asked by its name.
        return part.model_copy(update=self.request | ({"model": gone.successor} if gone and gone.successor else {}))


def read_swaps(texts: Sequence[str], plans: Sequence[Plan], **flags: Any) -> Swaps:
    """Each text is NAME=OTHER, a file, or `cpu`. `flags` are the command's sizes and names to leave out."""
    models = {runner.role for plan in plans for runner in plan.models} | {BASELINE}
    names = models | {data_set.role for plan in plans for data_set in plan.data}
    known = f"The plans name {', '.join(sorted(names))}."
    swaps = Swaps()
    for text in texts:
        name, _, other = text.partition("=")
        if (path := Path(__file__).with_name("cpu.yaml") if text == CPU else Path(text)).is_file():
            swaps.add(later := read_file(path, _SwapFile), text, path.parent)
            if text != CPU and (unused := {*later.models, *later.data, *later.without} - names):
                say(f"{text}: not in these plans, and so not used: {', '.join(sorted(unused))}")
        elif not other:
            raise DataError(f"--swap {text}: no such file; expected NAME=OTHER, a YAML file of swaps, or {CPU}")
        elif name not in names:
            raise DataError(f"--swap {text}: nothing is called {name}. {known}")
        else:
            swaps.add(_one_swap(name, other, is_model=name in models), "--swap")
    if unknown := sorted({*flags["without"]} - names):
        raise DataError(f"--without {unknown[0]}: nothing is called that. {known}")
    swaps.add(checked(_SwapFile, flags, "the flags"), "")
    return swaps


def request_of(flags: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return RequestSettings.given(flags)
    except ValueError as error:
        raise DataError(str(error)) from error


def _one_swap(name: str, other: str, *, is_model: bool) -> _SwapFile:
    path = Path(other)
    if is_model:  # A folder or Hub name stands for other weights of the same family.
        is_weights = "/" in other or (path / "config.json").is_file()
        is_weights &= not (is_model_file(other) or other.startswith(FUNCTION) or other in MODEL_NAMES)
        return _SwapFile(models={name: {"weights": other} if is_weights else other})
    is_folder = path.is_dir() and other not in (*BUILT_IN, *BENCHMARKS)
    is_source = path.suffix.lower() not in (".yaml", ".yml") and ("/" in other or path.suffix or is_folder)
    is_built = is_path(other) and DataSet(spec=other).is_built  # An address on the Hub stays a source.
    return _SwapFile(data={name: {"root": other} if is_source and not is_built else other})
