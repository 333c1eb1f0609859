"""Real pictures of one product, by kind of defect."""

from dataclasses import dataclass
from pathlib import Path

from ccicl.inspection.pictures import Picture, Reader, find_files
from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped
from ccicl_core.vision.defects.encoder import SIDE, DefectEncoder
from ccicl_core.vision.embedder import Codes, Embedder
from data_prep.media.rendering import Rendering

GOOD, MOST = "good", 10_000


@dataclass(frozen=True, eq=False)
class Sample:
    picture: Picture
    codes: Codes
    kind: str


Product = dict[str, list[Sample]]


def read_product(folder: Path) -> Product:
    """The folder has one for each kind, or MVTec AD's layout. Clean pictures are in `good` or `healthy`."""
    reader = Reader(Rendering(SIDE), Embedder(DefectEncoder()), of_clips=False)
    paths = [path for path in find_files([folder], MOST, "pictures") if "ground_truth" not in path.parts]
    samples = []
    for path, read in reader.embedder.each(paths, reader.read, f"Reading {folder.name}"):
        if isinstance(read, DataError):
            raise read
        samples.append(Sample(read.picture, read.codes, GOOD if path.parent.name == "healthy" else path.parent.name))
    product = grouped(samples, lambda sample: sample.kind)
    if GOOD not in product or len(product) < 4 or min(map(len, product.values())) < 4:
        raise DataError(f"{folder}: needs a folder `good` and three kinds of defect, with four pictures in each")
    return product
