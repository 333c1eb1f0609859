"""What a plan names: models that run here or behind an endpoint, and data sets."""

import functools
import json
import os
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator
from pydantic_core import to_json

from ccicl.training.overrides import changed, parse_setting
from ccicl_core.commands import FUNCTION
from ccicl_core.engines.flag_values import MODEL_NAMES
from ccicl_core.engines.models import Model, is_model_file, load_model, short_title
from ccicl_core.errors import EngineError, EvalError
from ccicl_core.files import with_slashes
from ccicl_core.formats import Strict
from ccicl_core.vision.methods import METHODS
from data_prep.building.domains import RAW, source_of
from data_prep.files.parquet import HUB
from data_prep.flag_values import BENCHMARKS, BUILT_IN, DEFAULT_SEED, FETCHED
from data_prep.manifest import MANIFEST
from data_prep.recipes import recipe_named
from data_prep.sharing.unpack import is_export
from eval_client.backends.opening import open_backend
from eval_client.backends.protocol import Backend, BackendOptions
from eval_client.chat.endpoints import HOSTED
from eval_client.chat.request_settings import RequestSettings

# These would leave no room for a computed adapter, or move its weights.
_NOT_IF_COMPUTED = ("lora_", "target_", "learning_rate", "max_steps")
_KEY_FIELDS = (
    *("model", "weights", "set", "max_length", "nproc_per_node", "tensor_parallel", "data_parallel", "dtype"),
    *("endpoint", "provider", "concurrency", "batch", "price"),
)
# A plan's short names for models behind an endpoint.
ENDPOINTS = {
    "gpt-4o": {"endpoint": "openai", "model": "gpt-4o"},
    "gemini": {"endpoint": "gemini", "model": "gemini-2.5-pro"},
    **{name: {"endpoint": name, "model": name} for name in METHODS},
}


def _is_built_in(spec: str) -> bool:
    return spec in BUILT_IN or spec in BENCHMARKS


def _is_built(folder: Path) -> bool:
    return is_export(folder) or (folder / MANIFEST).is_file()


def _beside_the_file(path: str, info: ValidationInfo) -> str:
    if path.startswith(HUB) or (info.field_name == "spec" and _is_built_in(path)):
        return path
    return os.path.join(info.context or "", os.path.expanduser(path))  # noqa: PTH111, PTH118 - It keeps ./ in front.


def is_path(text: str) -> bool:
    return not (_is_built_in(text) or text.startswith(HUB))


def _folder_or_hub_name(weights: str, info: ValidationInfo) -> str:
    folder = Path(_beside_the_file(weights, info))
    return str(folder.resolve()) if folder.is_dir() or weights.startswith((".", "~")) else weights


def _function_beside_the_file(endpoint: str, info: ValidationInfo) -> str:
    file, _, name = endpoint.removeprefix(FUNCTION).rpartition(":")
    is_file = endpoint.startswith(FUNCTION) and file.endswith(".py")
    return f"{FUNCTION}{Path(_beside_the_file(file, info)).resolve()}:{name}" if is_file else endpoint


def _model_beside_the_file(model: str, info: ValidationInfo) -> str:
    if model in MODEL_NAMES or info.data.get("endpoint"):
        return model
    return (
        str(Path(_beside_the_file(model, info)).resolve()) if is_model_file(model) else _folder_or_hub_name(model, info)
    )


RecipeName = Annotated[str, AfterValidator(_function_beside_the_file)]
ShortName = Annotated[str, Field(min_length=1, max_length=200)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
FilePath = Annotated[str, Field(min_length=1), AfterValidator(_beside_the_file)]


class _Part(Strict):
    def fields_from_anywhere(self) -> dict[str, Any]:
        """Those that were given, with paths that start at no file's folder."""
        fields = self.model_dump(exclude_unset=True)
        paths = {key: fields[key] for key in ("spec", "root", "views", "clips") if fields.get(key)}
        return fields | {key: str(Path(path).absolute()) for key, path in paths.items() if is_path(path)}


class Runner(_Part, RequestSettings):
    """A model. With an `endpoint` it is only asked; without one it is trained and served here."""

    model_config = Strict.model_config

    endpoint: Annotated[str, AfterValidator(_function_beside_the_file)] | None = None
    model: Annotated[str, Field(min_length=1, max_length=4096), AfterValidator(_model_beside_the_file)]
    name: ShortName | None = None
    weights: Annotated[str, AfterValidator(_folder_or_hub_name)] | None = None
    set: dict[str, Any] = {}
    max_length: int | None = Field(default=None, ge=1)
    nproc_per_node: int = Field(default=1, ge=1)
    tensor_parallel: int = Field(default=1, ge=1)
    data_parallel: int = Field(default=1, ge=1)
    dtype: str | None = None
    provider: str | None = None
    concurrency: int | None = Field(default=None, ge=1, le=1000)
    batch: bool = False
    price: tuple[Dollars, Dollars] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        for_endpoints = {"endpoint", "provider", "concurrency", "batch", "price"}
        given = self.model_fields_set - {"model", "name", *RequestSettings.model_fields}
        if wrong := sorted(given - for_endpoints if self.endpoint else given & for_endpoints):
            raise ValueError(f"{wrong[0]} is for a model {'without' if self.endpoint else 'with'} an endpoint")
        if not (self.endpoint or self.model in MODEL_NAMES or "/" in with_slashes(self.model)):
            known = ", ".join([*MODEL_NAMES, *ENDPOINTS])
            raise ValueError(f"no model '{self.model}'; choose from {known}, or give a Hub name, a folder or a file")
        try:
            self._changes()
            if backend := self.backend:
                _ = backend.address  # It refuses a bad URL.
        except (EngineError, EvalError) as error:
            raise ValueError(str(error)) from error
        return self

    @property
    def role(self) -> str:
        """Its name in a plan."""
        return self.name or (self.model if self.endpoint else short_title(self.model))

    @property
    def key(self) -> str:
        """Stored plans hold its digest, so the order is fixed and request settings count only where they are set."""
        fields = self.model_dump(mode="json")
        kept = {name: fields[name] for name in _KEY_FIELDS} | self.changes
        return to_json(kept).decode()

    @property
    def is_asked_by_chat(self) -> bool:
        return not (self.endpoint and (self.endpoint.lower() in METHODS or self.endpoint.startswith(FUNCTION)))

    def backend_options(self, max_cost: float | None = None) -> BackendOptions:
        settings = self.model_dump(include={"provider", "concurrency", "batch", "price"})
        return BackendOptions([str(self.endpoint)], [self.model], request=self.request, max_cost=max_cost, **settings)

    @property
    def backend(self) -> Backend | None:
        """None for a model that is served here, whose address is not known yet."""
        return open_backend(self.backend_options()) if self.endpoint else None

    @property
    def is_paid(self) -> bool:
        return bool((backend := self.backend) and backend.is_hosted)

    @property
    def title(self) -> str:
        if self.weights:
            return Path(self.weights).name
        if not self.endpoint:
            return next((short for short, name in short_names().items() if name == self.model), short_title(self.model))
        is_known = self.endpoint.lower() in HOSTED or not self.is_asked_by_chat
        return self.model if is_known else f"{self.model} at {urlsplit(self.endpoint).netloc}"

    @property
    def paper_name(self) -> str | None:
        return short_names().get(self.title)

    def load(self, image_size: int | None, recipe: str = "mct") -> Model:
        """As it is trained and served. All data sets get one size, so that one server can hold all its adapters."""
        model = load_model(self.model, self.weights, recipe_named(recipe).config).for_image_size(image_size)
        changes = self._changes()
        if recipe_named(recipe).is_computed:
            changes = {key: value for key, value in changes.items() if not key.startswith(_NOT_IF_COMPUTED)}
        return changed(model, changes)

    def _changes(self) -> dict[str, Any]:
        written = {
            key: value if isinstance(value, str) else json.dumps(value, default=str) for key, value in self.set.items()
        }
        return dict(parse_setting(f"{key}={value}") for key, value in written.items())


class DataSet(_Part):
    spec: FilePath
    name: ShortName | None = None
    root: FilePath | None = None
    views: FilePath | None = None
    clips: FilePath | None = None
    seed: int = DEFAULT_SEED
    crop: str | None = None
    skip_unreadable: bool = False
    encoding: str | None = None
    frames: int | None = Field(default=None, ge=2, le=64)

    @property
    def stem(self) -> str:
        return Path(self.spec).stem

    @property
    def is_built(self) -> bool:
        """Its `spec` then names a built folder or an export, which is used as it is."""
        return _is_built(Path(self.spec)) and not _is_built_in(self.spec)

    @property
    def role(self) -> str:
        return self.name or self.stem

    @property
    def title(self) -> str:
        name = Path(self.spec).name if _is_built_in(self.stem) else self.stem  # medical.yaml is not the paper's.
        return name if self.seed == DEFAULT_SEED else f"{name}, seed {self.seed}"

    @property
    def paper_name(self) -> str | None:
        return self.spec if _is_built_in(self.spec) else None

    @property
    def is_general(self) -> bool:
        """A multiple-choice benchmark, with no shots and nothing to train on."""
        return self.spec in BENCHMARKS

    @property
    def source(self) -> str | None:
        """Its root: as given, or beside its spec, or where `make data` looks. None for solar cells to be fetched."""
        if self.root or self.is_built:
            return self.root or self.spec
        if Path(self.spec).suffix and (beside := Path(self.spec).with_suffix("")).is_dir():
            return str(beside)
        path = source_of(self.stem)
        return None if self.spec in FETCHED and not path.exists() else str(path)


@functools.cache
def short_names() -> dict[str, str]:
    """A plan's name for each model that has one, by its title."""
    names = {Path(load_model(name).weights).name: name for name in MODEL_NAMES}
    return names | {fields["model"]: name for name, fields in ENDPOINTS.items()}


def runner_fields(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.startswith(FUNCTION):
        return {"endpoint": value, "model": value.rpartition(":")[2]}
    return {**ENDPOINTS[value], "name": value} if value in ENDPOINTS else {"model": value}


def data_fields(value: Any, folder: Path | None = None) -> Any:
    """A bare name that is neither built in nor a built folder is a domain of `make data`."""
    if not isinstance(value, str):
        return value
    is_own_domain = not (_is_built_in(value) or Path(value).suffix or "/" in with_slashes(value))
    is_own_domain &= not _is_built(Path(folder or "", value))
    return {"spec": str((RAW / f"{value}.yaml").absolute()) if is_own_domain else value}


AnyRunner = Annotated[Runner, BeforeValidator(runner_fields)]
AnyDataSet = Annotated[DataSet, BeforeValidator(lambda value, info: data_fields(value, info.context))]
