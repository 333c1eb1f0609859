"""`make data`: builds every domain that has a source, and points the swift configs at one of them."""

import platform
from pathlib import Path

from ccicl_core.errors import DataError
from ccicl_core.terminal import say
from data_prep.building.builder import build
from data_prep.files.archive import SUFFIXES as ARCHIVES
from data_prep.files.tables import SUFFIXES as TABLES
from data_prep.flag_values import BENCHMARKS, BUILT_IN, FETCHED
from data_prep.specs.spec_file import load_spec

DATA = Path("data")
RAW = DATA / "raw"
LINK = DATA / "train.jsonl"


def build_domains(chosen: str | None) -> None:
    """A domain is a folder or file data/raw/NAME, with a built-in spec or with its own in data/raw/NAME.yaml."""
    if LINK.exists() and not LINK.is_symlink():
        raise DataError(f"{LINK}: a file, where `make data` puts a link; move it away first")
    specs: dict[str, str | Path] = {name: name for name in (*BUILT_IN, *BENCHMARKS)}
    specs |= {path.stem: path for path in sorted(RAW.glob("*.yaml"))}
    if chosen and chosen not in specs:
        raise DataError(f"{chosen}: no spec {RAW / chosen}.yaml. The domains are {', '.join(specs)}.")

    built: list[str] = []
    errors: list[str] = []
    hints: list[str] = []
    for name in [chosen] if chosen else specs:
        root = source_of(name)
        fetched = specs[name] in FETCHED and name == (chosen or "solar") and not root.exists()
        try:
            if chosen or fetched or root.exists():
                say(f"Building {name}")
                build(specs[name], root=None if fetched else root, out=DATA / name)
                built.append(name)
            elif name not in (*BENCHMARKS, *FETCHED):
                hints.append(f"{name}: not built, as there is no {root}/. {load_spec(specs[name]).source}".strip())
        except DataError as error:
            errors.append(f"{name}: {error}")
    if not chosen:
        unnamed = [path for path in sorted(RAW.glob("*/")) if path.name not in specs]
        hints += [f"{path.name}: not built, as there is no spec {path}.yaml" for path in unnamed]
        say("\n".join(["", *hints, ""]))

    # A source that is there but failed must not hand the link to another domain.
    target = chosen or ("industrial" if source_of("industrial").exists() else "solar")
    if target in built:
        _link(target)
    if errors:
        raise DataError("\n".join(errors))


def source_of(name: str) -> Path:
    paths = [RAW / f"{name}{suffix}" for suffix in ("", *TABLES, ".parquet", *ARCHIVES)]
    return next((path for path in paths if path.exists()), paths[0])


def _link(domain: str) -> None:
    if platform.system() == "Windows":  # It restricts links, and does not train.
        return
    if not (DATA / domain / LINK.name).stat().st_size:
        say(f"{domain} has no training episodes, so {LINK} is left as it was.")
        return
    LINK.unlink(missing_ok=True)
    LINK.symlink_to(Path(domain, LINK.name))
    say(f"{LINK} -> {DATA / domain / LINK.name}: the swift configs train on {domain}. To change: make data DOMAIN=NAME")
