"""The two tasks: grape leaves, and zoomed parts of MVTec AD."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ccicl.zoom import zoom
from ccicl_core.files import as_csv, write_whole
from data_prep import build
from data_prep.flag_values import Shots
from data_prep.manifest import MANIFEST

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Task:
    training_spec: Path
    training_folders: tuple[str, ...]  # under the samples' folder. Each matches the folders of a category's kinds.
    most_of_a_kind: int | None  # Every further training picture costs a pass through the vision tower.
    training_episodes: int
    test_spec: str | Path
    test_folder: str
    shots: Shots
    has_zoom: bool

    def training_table(self, samples: Path, file: Path) -> Path:
        lines = [("path", "category", "subcategory")]
        for pattern in self.training_folders:
            for kind in sorted(samples.resolve().glob(pattern)):
                pictures = sorted(kind.iterdir())[: self.most_of_a_kind]
                lines += [(str(picture), Path(pattern).parts[1], kind.name) for picture in pictures]
        write_whole(file, as_csv(lines).encode())
        return file


TASKS = {
    "grape": Task(
        training_spec=HERE / "leaves.yaml",
        training_folders=("leaves/apple/*", "leaves/corn/*"),
        most_of_a_kind=16,
        training_episodes=128,
        test_spec=HERE / "grape.yaml",
        test_folder="leaves",
        shots=3,
        has_zoom=False,
    ),
    "parts": Task(
        training_spec=HERE / "parts.yaml",
        training_folders=("parts/fryum/*", "parts/tire/*", "mvtec/transistor/test/*", "mvtec/leather/test/*"),
        most_of_a_kind=4,
        training_episodes=64,
        test_spec="industrial",
        test_folder="mvtec",
        shots=6,
        has_zoom=True,
    ),
}


def built(out: Path, spec: str | Path, root: Path, *, is_zoomed: bool, **options: Any) -> Path:
    if not (out / MANIFEST).exists():
        build(spec, root=root, out=out, **options)
    zoomed = out.with_name(f"{out.name}-zoomed")
    if is_zoomed and not (zoomed / MANIFEST).exists():
        zoom(out, zoomed)
    return zoomed if is_zoomed else out
