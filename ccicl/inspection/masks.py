"""`--masks` and `--ignore`: where an example's defect is, and where not to look."""

import io
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageChops, ImageDraw

from ccicl_core import images
from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped
from data_prep.files.listing import MASK_MARK
from data_prep.files.text import folded
from data_prep.problems import InputReport
from data_prep.sources.annotations import read_marks, yolo
from data_prep.sources.annotations.marked import Outline, Places
from data_prep.sources.root import Root


class _Examples(Places):
    """An export names the pictures where they lay in the tool, and they have since been sorted into folders."""

    wants_outlines = True

    def find(self, beside: Path, *spellings: str) -> tuple[Path, str]:
        found = (self.finder.find(text) for spelling in spellings for text in (spelling, Path(spelling).name))
        return next(((paths[0], "") for paths in found if len(paths) == 1), (Path(), "is no example"))


class Masks:
    def __init__(self, source: Path, examples: Sequence[Path]) -> None:
        """`source` is a folder of PNG masks or of a labelling tool's files, or one such file."""
        if not source.exists():
            raise DataError(f"{source}: there is no such folder or file (--masks)")
        root = Root.scan(source)
        marks = grouped(read_marks(root, _Examples(Path(), examples), InputReport()), lambda marked: marked.path)
        self._outlines = {path: [line for marked in same for line in marked.outlines] for path, same in marks.items()}
        texts = [file for file in root.other_files if file.suffix == ".txt"]
        files = grouped(texts or ([] if marks else root.pictures), lambda file: folded(MASK_MARK.sub("", file.stem)))
        self._files = {
            path: file for path in examples if (file := _file_for(path, files.get(folded(path.stem), []), source))
        }
        if not (self._files or self._outlines.keys() & examples):
            raise DataError(
                f"{source}: has no mask for any example; name each as the example, under the same sub-folder"
            )

    def of(self, example: Path, size: tuple[int, int]) -> bytes | None:
        """As a PNG of the whole picture. None if nothing is marked."""
        file, outlines = self._files.get(example), self._outlines.get(example, [])
        if file and file.suffix != ".txt":
            mask = read_mask(file)
            if abs(mask.width / mask.height * size[1] / size[0] - 1) > 0.02:
                raise DataError(f"{file}: is {mask.width} x {mask.height} px, and its picture {size[0]} x {size[1]}")
        else:
            mask = drawn(yolo.outlines_of(file) if file else outlines, size)
        return as_png(mask) if mask.getbbox() else None


def _file_for(example: Path, namesakes: Sequence[Path], top: Path) -> Path | None:
    """The one under the example's own sub-folders, or else one that lies in none."""
    fitting = [file for file in namesakes if folded(file.parent.name) == folded(example.parent.name)]
    fitting = fitting or [file for file in namesakes if file.parent == top or file.suffix == ".txt"]
    return max(fitting, key=lambda file: len({*file.parts} & {*example.parts}), default=None)


def drawn(outlines: Sequence[Outline], size: tuple[int, int]) -> Image.Image:
    draw = ImageDraw.Draw(mask := Image.new("1", size))
    for outline in outlines:
        across, down = size if outline.is_in_shares else (1, 1)
        if points := [(x * across, y * down) for x, y in outline.points]:
            draw.polygon(points * 2, fill=1, outline=1)
    return mask


def read_mask(file: Path) -> Image.Image:
    """White marks. Where a tool has numbered the classes instead, all but 0 does."""
    red, green, blue = images.decode_file(file).image.split()
    shades = ImageChops.lighter(red, ImageChops.lighter(green, blue))
    brightest = max(shade for shade, count in enumerate(shades.histogram()) if count)
    return shades.point(lambda shade: 255 * (shade > (brightest // 4 if brightest > 64 else 0))).convert("1")


def as_png(mask: Image.Image) -> bytes:
    mask.save(content := io.BytesIO(), "PNG")
    return content.getvalue()
