"""`Criterion`, for Python."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ccicl.inspection.criterion.current import Current
from ccicl.inspection.examples import find_examples
from ccicl.inspection.methods.settings import Flags
from ccicl.inspection.verdicts import Verdict
from ccicl_core.errors import DataError
from ccicl_core.terminal import muted
from eval_client.api import AnyPath, Names, Paths, as_names, as_paths

IN_MEMORY = "<memory>"
AnyImage = AnyPath | bytes | Image.Image | NDArray[Any]


class Criterion:
    """Examples and a method. It prints nothing, and several threads may judge with one at once."""

    def __init__(self, current: Current) -> None:
        self._current = current

    @classmethod
    @muted()
    def fit(cls, *, ok: Paths, reject: Paths = (), self_check: bool = True, **flags: Any) -> Self:
        """The keywords are the flags of `ccicl criterion fit`."""
        files = find_examples({"ok": as_paths(ok), "reject": as_paths(reject)})
        return cls(Current.fit(Flags(**flags).settled(files), files, self_check=self_check))

    @classmethod
    @muted()
    def load(cls, file: AnyPath, *, endpoint: Names = ()) -> Self:
        """`endpoint` takes the place of the one in the file."""
        return cls(Current.open(Path(file), as_names(endpoint)))

    def save(self, file: AnyPath) -> None:
        """If the file holds another criterion, this one becomes its next version."""
        self._current = self._current.saved(Path(file))

    @muted()
    def with_examples(self, *, ok: Paths = (), reject: Paths = ()) -> Self:
        """The next version. A picture that is an example already takes the new label."""
        return type(self)(self._current.with_files(find_examples({"ok": as_paths(ok), "reject": as_paths(reject)})))

    @muted()
    def judge(self, image: AnyImage) -> Verdict:
        """An array is grey, RGB or RGBA, by row and column. Raises DataError, or EvalError if an endpoint fails."""
        sorter = self._current.sorter
        if isinstance(image, bytes | bytearray | memoryview | Image.Image | np.ndarray):
            new = sorter.reader.read(Path(IN_MEMORY), sorter.reader.upright(_as_image(image), IN_MEMORY))
        else:
            new = sorter.reader.read(Path(image))
        return Verdict.of(sorter.one(new), self._current.title)

    @property
    def version(self) -> int:
        return self._current.version

    @property
    def notes(self) -> tuple[str, ...]:
        """What the command would have printed: examples that were left out, the self-check, and any promise."""
        return self._current.notes


def _as_image(image: bytes | Image.Image | NDArray[Any]) -> bytes | Image.Image:
    if not isinstance(image, np.ndarray):
        return image
    try:
        return Image.fromarray(image[..., 0] if image.shape[2:] == (1,) else image)
    except (TypeError, ValueError, IndexError) as error:
        raise DataError(
            f"{IN_MEMORY}: an array of {image.dtype} and shape {image.shape} is no picture; "
            "give uint8 by row, column and colour"
        ) from error
