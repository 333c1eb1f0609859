"""Takes the user's files in as examples, and gives stored examples back as pictures."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from ccicl.inspection.intake import LabelledFiles
from ccicl.inspection.masks import Masks, as_png, drawn
from ccicl.inspection.settings import Settings
from ccicl.inspection.storage import format_1
from ccicl.inspection.storage.history import Entry, History
from ccicl.inspection.storage.spool import Spool
from ccicl_core.errors import DataError
from ccicl_core.files import check_plain_file, discreet
from ccicl_core.grouping import grouped, joined
from ccicl_core.images import MAX_FILE_BYTES, decode
from ccicl_core.parallel import for_each
from ccicl_core.terminal import printable
from ccicl_core.vision.pictures import SIDES, Example, Picture, Side
from data_prep.problems import abridged
from data_prep.sources.annotations.marked import Outline
from data_prep.sources.checks import group_of
from eval_client.api import AnyPath


def stored_example(digest: str, entry: Entry, history: History, settings: Settings) -> Example:
    def frames() -> Sequence[Image.Image]:
        files = [history.files[key]() for key in entry.files]
        if entry.is_small_copy:
            return format_1.enlarged(files, entry)
        return settings.intake.read_original(files[0], entry.path).frames()

    def mask() -> Image.Image:
        image = decode(io.BytesIO(history.files[entry.mask or ""]()), f"the mask of {entry.path}").image.convert("L")
        return image.resize(entry.whole or image.size, Image.Resampling.BOX).crop(entry.crop)

    path, embeddings = history.sources.get(digest, Path(entry.path)), history.embeddings.get(digest, {})
    picture = Picture(path, digest, entry.crop, frames, "", entry.whole, embeddings)
    return Example(picture, entry.side, entry.group, entry.kind, mask if entry.mask else None)


def known_as(picture: Picture, entries: Mapping[str, Entry], settings: Settings) -> str | None:
    """The digest of the example that this picture is."""
    if picture.digest in entries:
        return picture.digest
    has_copies = any(entry.is_small_copy for entry in entries.values())
    return copy if has_copies and (copy := format_1.digest_of_copy(picture, settings)) in entries else None


@dataclass
class Changes:
    """What is to become of a version's examples."""

    settings: Settings
    before: Mapping[str, Entry]
    entries: dict[str, Entry | None] = field(default_factory=dict)  # by digest. None is a removal.
    sources: dict[str, Path] = field(default_factory=dict)  # by digest
    warnings: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    spool: Spool = field(default_factory=Spool)

    def label(self, content: bytes, name: str, side: Side, defect: Outline | None) -> None:
        picture = self.settings.intake.read(content, name)
        digest, entry, known = self._read(picture, content, side, "")
        mask = defect and self.spool.keep(as_png(drawn([defect], picture.whole or picture.size)))
        self._put(digest, entry.model_copy(update={"mask": mask}), known)

    def add_files(self, files: LabelledFiles, masks: AnyPath | None = None) -> None:
        """One of each set of copies. Those that cannot be read are left out."""

        def read(labelled: tuple[Side, Path]) -> tuple[str, Entry, str | None]:
            side, path = labelled
            picture = self.settings.intake.read(path)
            check_plain_file(path, MAX_FILE_BYTES)
            return self._read(picture, path.read_bytes(), side, files[side][path])

        found, marks = [], masks and Masks(Path(masks), [*files["ok"], *files["reject"]])
        for (_, path), outcome in for_each(
            [(side, path) for side in SIDES for path in files[side]], read, "Examples read"
        ):
            if isinstance(outcome, DataError):
                self.unreadable.append(str(outcome))
                continue
            digest, entry, known = outcome
            mask = marks.of(path, entry.whole) if marks and entry.whole else None
            found.append((digest, entry.model_copy(update={"mask": mask and self.spool.keep(mask)}), known))
        for side in SIDES:
            if files[side] and not any(entry.side == side for _, entry, _ in found):
                problem = f"{next(iter(files[side])).parent}: none of the --{side} examples can be used:"
                raise DataError("\n  - ".join([problem, *abridged(self.unreadable)]))
        ties = [(entry.group, digest) for digest, entry, _ in found]
        group = dict(zip((digest for _, digest in ties), joined(ties), strict=True))
        for (digest, first, known), *copies in grouped(found, lambda example: example[0]).values():
            if other := next((entry for _, entry, _ in copies if entry.side != first.side), None):
                cropped = ", once cropped" if self.settings.crop else ""
                raise DataError(f"{first.path}: is also {other.path}{cropped}, so it is in both --ok and --reject")
            self._put(digest, first.model_copy(update={"group": group[digest]}), known)

    def _read(self, picture: Picture, content: bytes, side: Side, kind: str) -> tuple[str, Entry, str | None]:
        if picture.warning:
            self.warnings.append(f"{picture.path}: {picture.warning}")
        group = group_of(picture.path, self.settings.group, self.warnings.append) or picture.digest
        self.sources.setdefault(picture.digest, picture.path)
        top = picture.path.absolute().parents[min(len(Path(kind).parts), len(picture.path.absolute().parents) - 1)]
        path, group, kind = map(printable, (discreet(picture.path, top).as_posix(), group, kind))
        entry = Entry(
            path=path,
            side=side,
            group=group,
            kind=kind,
            crop=picture.crop,
            whole=picture.whole,
            files=(self.spool.keep(content),),
        )
        return picture.digest, entry, known_as(picture, self.before, self.settings)

    def _put(self, digest: str, new: Entry, known: str | None) -> None:
        """One that is an example already takes the new label, and any new kind. A small copy gives way to it."""
        if known:
            old, self.entries[known] = self.before[known], None
            original = (
                {"files": new.files, "crop": new.crop, "whole": new.whole, "is_small_copy": False}
                if old.is_small_copy
                else {}
            )
            new = old.model_copy(
                update={"side": new.side, "kind": new.kind or old.kind, "mask": new.mask or old.mask, **original}
            )
        self.entries[digest] = new
