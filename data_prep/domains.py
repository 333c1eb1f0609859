"""`make data`: builds every domain that has a source, and points the swift configs at one of them."""

from pathlib import Path

from data_prep.builder import build
from data_prep.errors import DataError
from data_prep.spec import BUILT_IN, load_spec
from data_prep.terminal import say

DATA = Path("data")
RAW = DATA / "raw"
LINK = DATA / "train.jsonl"
VIDEO = "this release cannot read video. The paper's sources are UCF-Crime and NWPU Campus."


def build_domains(chosen: str | None) -> None:
    """A domain is a folder data/raw/NAME, with a built-in spec or with its own in data/raw/NAME.yaml."""
    if LINK.exists() and not LINK.is_symlink():
        raise DataError(f"{LINK}: a file, where `make data` puts a link; move it away first")
    specs: dict[str, str | Path] = {name: name for name in BUILT_IN}
    specs |= {path.stem: path for path in sorted(RAW.glob("*.yaml"))}
    if chosen and chosen not in specs:
        cause = VIDEO if chosen == "video" else f"no spec {RAW / chosen}.yaml. The domains are {', '.join(specs)}."
        raise DataError(f"{chosen}: {cause}")

    built: list[str] = []
    errors: list[str] = []
    hints: list[str] = []
    for name in [chosen] if chosen else specs:
        root = RAW / name
        fetched = specs[name] == "solar" and not root.exists()
        try:
            if chosen or fetched or root.exists():
                say(f"Building {name}")
                build(specs[name], root=None if fetched else root, out=DATA / name)
                built.append(name)
            else:
                hints.append(f"{name}: not built, as there is no {root}/. {load_spec(specs[name]).source}".strip())
        except DataError as error:
            errors.append(str(error))
    if not chosen:
        unnamed = [path for path in sorted(RAW.glob("*/")) if path.name not in (*specs, "video")]
        hints += [f"{path.name}: not built, as there is no spec {path}.yaml" for path in unnamed]
        hints += [] if "video" in specs else [f"video: not built; {VIDEO}"]
        say("\n".join(["", *hints, ""]))

    # A source that is there but failed must not hand the link to another domain.
    target = chosen or ("industrial" if (RAW / "industrial").exists() else "solar")
    if target in built:
        _link(target)
    if errors:
        raise DataError("\n".join(errors))


def _link(domain: str) -> None:
    if not (DATA / domain / LINK.name).stat().st_size:
        say(f"{domain} has no training episodes, so {LINK} is left as it was.")
        return
    LINK.unlink(missing_ok=True)
    LINK.symlink_to(Path(domain, LINK.name))
    say(f"{LINK} -> {DATA / domain / LINK.name}: the swift configs train on {domain}. To change: make data DOMAIN=NAME")
