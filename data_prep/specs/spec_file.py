"""Reads a spec from its YAML file."""

import difflib
import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from ccicl_core.errors import DataError
from ccicl_core.formats import in_plain_words
from data_prep.files.text import MODEL_LABELLED, match_key, read_text
from data_prep.flag_values import BUILT_IN
from data_prep.problems import InputReport
from data_prep.specs.criteria import Tier
from data_prep.specs.spec import Category, Spec, Subcategory
from data_prep.specs.wording import Wording

MAX_SPEC_BYTES = 1_000_000
# Text copied from a web page has no-break spaces, also where YAML needs plain ones.
_PASTED_SPACES = re.compile(r"(?:^|(?<=[:-]))[ \xa0]+", re.MULTILINE)


class _TextLoader(yaml.BaseLoader):
    """Keeps every scalar as text, so that `no` and `007` stay names."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep=True)
        _refuse_repeated_keys(node)
        return {**mapping.pop("<<"), **mapping} if isinstance(mapping.get("<<"), dict) else mapping


class _TypedLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        _refuse_repeated_keys(node)
        return super().construct_mapping(node, deep)


def _refuse_repeated_keys(node: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in node.value:
        if str(key.value) in seen:
            raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
        seen.add(str(key.value))


def load_spec(name_or_path: str | Path) -> Spec:
    report = InputReport()
    spec = read_spec(name_or_path, report)
    report.stop_on_problems()
    return spec


def read_spec(name_or_path: str | Path, report: InputReport) -> Spec:
    """A misspelt key is reported and then read as it was meant, so that the source can be checked in the same run."""
    path = BUILT_IN.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise DataError(f"{path}: no such spec file. The built-in specs are {', '.join(BUILT_IN)}.")
    if not isinstance(document := read_yaml(path, report), dict):
        raise DataError(f"{path}: a spec needs the keys question and categories")
    document = _known_keys(document, Spec, f"{path}: ", report)
    if "wording" in document:
        document["wording"] = _known_keys(document["wording"], Wording, f"{path}: wording.", report)
    if isinstance(categories := document.get("categories"), dict):
        for name in categories:
            where = f"{path}: categories.{name}."
            category = categories[name] = _known_keys(categories[name], Category, where, report)
            for tier in Tier if isinstance(category, dict) else ():
                if isinstance(subs := category.get(tier), list):
                    category[tier] = [_known_keys(sub, Subcategory, f"{where}{tier}.", report) for sub in subs]
    try:
        spec = Spec.model_validate({"name": path.stem, **document})
    except ValidationError as error:
        report.problems += [f"{path}: {line}" for line in in_plain_words(error)]
        raise report.error() from error
    if spec.draft:
        origin = MODEL_LABELLED if MODEL_LABELLED in spec.credit else "guesses from the names"
        report.warn(f"{path}: its tiers are {origin}. Check them, and remove `draft: true`.")
    return spec


def read_yaml(path: Path, report: InputReport, *, typed: bool = False) -> Any:
    """Unless it is `typed`, every value is text."""
    text = _PASTED_SPACES.sub(lambda run: " " * len(run[0]), read_text(path, MAX_SPEC_BYTES, report))
    try:
        return yaml.load(text, _TypedLoader if typed else _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
        raise DataError(f"{path}{line}: not valid YAML: {error.problem}{hint}") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise DataError(f"{path}: not a YAML file") from error


def _known_keys(mapping: Any, model: type[BaseModel], where: str, report: InputReport) -> Any:
    if not isinstance(mapping, dict):
        return mapping
    fields = {match_key(field): field for field in model.model_fields}
    given = {match_key(key) for key in mapping}
    known = {}
    for key, value in mapping.items():
        if field := fields.get(match_key(key)):
            if field in known:
                report.fail(f"{where}{key}: given twice")
            known[field] = value
        elif near := difflib.get_close_matches(match_key(key), fields.keys() - given, 1, 0.7):
            report.fail(f"{where}{key}: unknown key; did you mean {fields[near[0]]}?")
            known[fields[near[0]]] = value
        else:
            report.fail(f"{where}{key}: unknown key; the keys here are {', '.join(fields.values())}")
    return known
