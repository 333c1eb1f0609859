"""How pictures are put to a model: the question, the size and the crop, which should be those of its training."""

from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ccicl_core.engines.adapter_record import read_record
from ccicl_core.errors import DataError, EngineError
from ccicl_core.formats import in_plain_words
from data_prep.episodes.prompt import CLIP_QUESTION, IMAGE_QUESTION
from data_prep.manifest import MANIFEST, read_manifest
from data_prep.options import BuildOptions
from data_prep.specs.wording import QuestionText


@dataclass(frozen=True)
class PresentationFlags:
    """None is the default of a build."""

    question: str | None = None
    image_size: int | None = None
    crop: str | None = None
    zoom: bool | None = None
    # These have no flag, and come from built data alone.
    wording: dict[str, str] | None = None
    turns: bool | None = None

    def over(self, like: Path | None, model: str | None = None) -> "PresentationFlags":
        """These, with the gaps filled from built data."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return replace(_flags_of(like, model), **given) if like else self

    def settled(self, *, of_clips: bool) -> tuple[str, int, str | None]:
        """The first three, checked, and with their defaults."""
        options = BuildOptions.checked(image_size=self.image_size, crop=self.crop)
        default = CLIP_QUESTION if of_clips else IMAGE_QUESTION
        try:
            question = TypeAdapter(QuestionText).validate_python(
                default if self.question is None else self.question.strip()
            )
        except ValidationError as error:
            raise DataError(f"--question: {in_plain_words(error)[0]}") from error
        return question, options.long_side(of_clips=of_clips), options.crop


def _flags_of(like: Path, model: str | None) -> PresentationFlags:
    """`like` is built data, the folder of `ccicl run`, or an adapter whose data is still as it was trained on."""
    try:
        record = read_record(like) or read_record(like / "adapter")
    except EngineError as error:
        raise DataError(str(error)) from error
    # A run keeps the rows of each recipe but MCT under its adapter's name.
    folders = [like, like / f"data-{model}", like / "data", *([Path(record.data.path).parent] if record else [])]
    for folder in folders:
        if (folder / MANIFEST).is_file():
            manifest = read_manifest(folder)
            if not record or record.data.sha256 in manifest.hashes.values():
                question, wording = map(manifest.spec.get, ("question", "wording"))
                options = manifest.options
                return PresentationFlags(
                    question, manifest.image_size, options.crop, options.zoom or None, wording, options.turns or None
                )
    if record:
        raise DataError(
            f"{like}: its training data, {record.data.path}, is gone or has changed. Instead of --like, give "
            f"--image-size {record.data.image_size}, and its --question and --crop if it had its own."
        )
    raise DataError(f"{like}: not built data, the folder of `ccicl run`, or an adapter from `ccicl train`")
