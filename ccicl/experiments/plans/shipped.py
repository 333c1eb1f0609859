"""The plans that come with ccicl."""

import re
from pathlib import Path


def _in_the_papers_order(path: Path) -> tuple[bool, int]:
    return path.stem.startswith("figure"), int(re.sub(r"\D", "", path.stem))


SHIPPED = {
    path.stem: path for path in sorted(Path(__file__).with_name("paper").glob("*.yaml"), key=_in_the_papers_order)
}
