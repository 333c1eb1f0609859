"""CC-Bench's sources in their real layouts, names, counts and file formats, with tiny pictures."""

import hashlib
import io
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
from PIL import Image

from tests.support.clips import write_video
from tests.support.trees import write_image

# The images in each test/ folder of MVTec AD. The paper takes a subsample, and leaves two categories out.
MVTEC = {
    "bottle": "good 20 broken_large 20 broken_small 22 contamination 21",
    "cable": "good 58 bent_wire 13 cable_swap 12 combined 11 cut_inner_insulation 14 cut_outer_insulation 10 "
    "missing_cable 12 missing_wire 10 poke_insulation 10",
    "capsule": "good 23 crack 23 faulty_imprint 22 poke 21 scratch 23 squeeze 20",
    "carpet": "good 28 color 19 cut 17 hole 17 metal_contamination 17 thread 19",
    "grid": "good 21 bent 12 broken 12 glue 11 metal_contamination 11 thread 11",
    "hazelnut": "good 40 crack 18 cut 17 hole 18 print 17",
    "leather": "good 32 color 19 cut 19 fold 17 glue 19 poke 18",
    "metal_nut": "good 22 bent 25 color 22 flip 23 scratch 23",
    "pill": "good 26 color 25 combined 17 contamination 21 crack 26 faulty_imprint 19 pill_type 9 scratch 24",
    "screw": "good 41 manipulated_front 24 scratch_head 24 scratch_neck 25 thread_side 23 thread_top 23",
    "tile": "good 33 crack 17 glue_strip 18 gray_stroke 16 oil 18 rough 15",
    "toothbrush": "good 12 defective 30",
    "transistor": "good 60 bent_lead 10 cut_lead 10 damaged_case 10 misplaced 10",
    "wood": "good 19 color 8 combined 11 hole 10 liquid 10 scratch 21",
    "zipper": "good 32 broken_teeth 19 combined 16 fabric_border 17 fabric_interior 16 rough 17 split_teeth 18 "
    "squeezed_teeth 16",
}
# The data's own spellings, by modality, location and folder. Of each there are more than the paper takes, but for one.
RADIMAGENET = {
    ("ct", "abdomen", "CT/abd"): "normal osseous_neoplasm renal_lesion liver_lesion gallstone urolithiasis post_op",
    ("mri", "abdomen", "MR/mriabd"): "normal renal_lesion liver_lesion",
    ("ct", "lung", "CT/lung"): "normal interstitial_lung_disease Parenchyma_destruction Nodule Bronchiectasis "
    "Airspace_opacity",
    ("mri", "spine", "MR/spine"): "normal cord_pathology_ dural_epidural_abn foraminal_pathlogy cystic_lesions "
    "disc_pathology facet_arthropathy scoliosis",
    ("mri", "ankle foot", "MR/af"): "normal osseous_neoplasm fat_containing_tumor osseous_disruption "
    "Plantar_plate_tear atfl_pathology cfl_pathology post_op",
    ("mri", "knee", "MR/knee"): "normal fracture bone_inflammation post_operative_acl fcl_pathology muscle_strain",
    ("mri", "brain", "MR/brain"): "normal acute_infarct arteriovenous_anomaly extra white_matter_changes "
    "focal_flair_hyper",
    ("mri", "hip", "MR/hip"): "normal labral_pathology",
}
TABLE_6 = {
    "good": 80,
    "Forgetting backpack": 15,
    "Crossing lawn": 14,
    "Littering": 13,
    "Shooting": 15,
    "Arson": 15,
    "Jaywalking": 50,
    "Scuffle": 50,
    "Stealing": 50,
    "Vandalism": 30,
    "Arrest": 30,
    "Robbery": 55,
    "Road Accidents": 55,
    "Explosion": 40,
}


def write_mvtec(root):
    for category, folders in MVTEC.items():
        write_image(root / category / "train" / "good" / "000.png")
        (root / category / "license.txt").write_text("terms")
        for name, count in zip(folders.split()[::2], map(int, folders.split()[1::2]), strict=True):
            for number in range(count):
                write_image(root / category / "test" / name / f"{number:03d}.png")
            write_image(root / category / "ground_truth" / name / "000_mask.png")


def png(seed=None):
    """A picture that differs with the seed, or a blank one."""
    buffer = io.BytesIO()
    pixels = bytes(48) if seed is None else hashlib.sha384(seed.encode()).digest()
    Image.frombytes("RGB", (4, 4), pixels).save(buffer, "PNG")
    return buffer.getvalue()


def scan(modality, location, pathology, name, content=None):
    about = {"content_type": "description", "is_abnormal": pathology != "normal"}
    return {
        "image": {"bytes": content or png(f"{modality}/{location}/{pathology}/{name}"), "path": name},
        "conversations": [{"from": "human", "value": "<image>\nDescribe it."}],
        "metadata": {**about, "location": location, "modality": modality, "pathology": pathology},
    }


def scans(each=104, locations=None):
    return [
        scan(modality, location, name, f"{modality}-{location}-{name}{number}.png")
        for (modality, location, _), names in RADIMAGENET.items()
        if not locations or location in locations
        for name in names.split()
        for number in range(min(each, 77 if name == "post_operative_acl" else each))
    ]


def write_shards(folder, rows, shards=3):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in range(shards):
        table = pyarrow.Table.from_pylist(rows[number::shards])
        pyarrow.parquet.write_table(table, Path(folder, f"train-{number:05d}-of-{shards:05d}.parquet"), 100)


def write_radimagenet(root, rows):
    folders = {(modality, location): folder for modality, location, folder in RADIMAGENET}
    for row in rows:
        about = row["metadata"]
        path = Path(root, folders[about["modality"], about["location"]], about["pathology"], row["image"]["path"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(row["image"]["bytes"])


def write_surveillance(root):
    """Both data sets, with a clip table that fills Table 6. Some videos hold two clips."""
    lines, truth = ["path,subcategory,start,end"], {}
    for scene, (label, count) in enumerate(TABLE_6.items(), 1):
        for number in range(count):
            film, start = (number // 2, number % 2) if number < 10 else (number, 0)
            if label in ("Forgetting backpack", "Crossing lawn", "Littering", "Jaywalking", "Scuffle"):
                path, rate = root / "NWPU" / "videos" / "Test" / f"D{scene:03d}_{film:02d}.avi", 25
                truth[path.stem] = np.ones(2 * rate, np.int8)
            else:
                stem = "Normal_Videos_" if label == "good" else label.replace(" ", "")
                path, rate = root / "UCF" / f"Part-{film % 4}" / f"{stem}{film:03d}_x264.mp4", 30
            if not start:
                write_video(path, 2 * rate, rate)
            lines.append(f"{path.name},{label},{start},{start + 1}")
    (root / "NWPU" / "groundtruth").mkdir()
    np.savez(root / "NWPU" / "groundtruth" / "NWPU_Campus_gt.npz", **truth)
    (root / "UCF" / "Temporal_Anomaly_Annotation.txt").write_text("Arson000_x264.mp4  Arson  5  25  -1  -1  \n")
    (root / "clips.csv").write_text("\n".join(lines))
