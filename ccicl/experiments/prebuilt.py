"""Data that a plan takes as it is: a built folder, or an export."""

import shutil
from pathlib import Path

from ccicl.experiments.builds import Build
from ccicl_core.errors import FAILURES, DataError
from ccicl_core.terminal import say
from data_prep.building.summary import episodes_in_words
from data_prep.manifest import read_manifest
from data_prep.recipes import recipe_named
from data_prep.sharing.unpack import built_folder


class Prebuilt(Build):
    @property
    def takes_controls(self) -> bool:
        return False

    def is_current(self, folder: Path) -> bool:
        try:
            return read_manifest(folder) == read_manifest(built_folder(Path(self.data.spec)))
        except FAILURES:
            return False

    def check_source(self) -> None:
        """It needs none."""

    def _episodes(self, *, is_trained_on: bool) -> str:
        return episodes_in_words(read_manifest(self._checked_folder(is_trained_on=is_trained_on)).counts)

    def copy_into(self, folder: Path, *, is_trained_on: bool) -> None:
        """The run keeps a copy, so that it stays whole if the original goes."""
        source = self._checked_folder(is_trained_on=is_trained_on)
        if not self.is_current(folder):
            shutil.rmtree(folder / "controls", ignore_errors=True)
        shutil.copytree(source, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".lock"))
        say(f"Took {self.data.spec} as it is built: {episodes_in_words(read_manifest(folder).counts)}")

    def _checked_folder(self, *, is_trained_on: bool) -> Path:
        source = built_folder(Path(self.data.spec))
        manifest = read_manifest(source)
        names = ["shots", "criteria", "prompt", *["turns"] * self.options.turns]
        names += ["recipe", "train_criterion"] * is_trained_on
        for name in names:
            has, needs = (getattr(options, name) for options in (manifest.options, self.options))
            if name == "recipe":  # An export does not keep the path of a function.
                has, needs = recipe_named(has).name, recipe_named(needs).name
            if has != needs:
                raise DataError(f"{self.data.spec}: was built with {name} {has}, and the plan needs {needs}")
        if self.options.episodes and self.options.episodes < max(c.episodes for c in manifest.counts.values()):
            raise DataError(f"{self.data.spec}: is built already, so `episodes` cannot make it smaller")
        return source
