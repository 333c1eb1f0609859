"""What a build's manifest tells a report."""

from data_prep.flag_values import BENCHMARKS, BUILT_IN
from data_prep.manifest import Manifest
from data_prep.specs.spec_file import load_spec


def source_of(manifest: Manifest | None) -> str | None:
    """Is shared by a build's variants and controls."""
    if not manifest:
        return None
    return repr([manifest.spec, manifest.options.seed, manifest.image_size, manifest.options.crop])


def paper_name_of(manifest: Manifest | None) -> str | None:
    """A user's own spec may be called medical too."""
    spec = manifest.spec if manifest else {}
    categories = load_spec(spec["name"]).categories if spec.get("name") in BUILT_IN else {}
    is_known = spec.get("name") in (*BUILT_IN, *BENCHMARKS) and {*spec.get("categories", ())} == {*categories}
    return spec["name"] if is_known else None
