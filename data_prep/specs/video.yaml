# CC-Bench's video domain. The counts are those of the paper's Table 6. Its one category is split by sub-category.
# The paper does not list its tiers. Those of the test classes are inferred from the table's order and totals.
# Those of the training classes, and every cut between minor and moderate, are model-labelled guesses.
name: video
question: Is there any abnormal behavior in this video?
credit: >-
  UCF-Crime (Sultani, Chen and Shah 2018) and NWPU Campus (Cao et al. 2023), labelled by their authors and used under
  their own terms. The labels in a clip table are its maker's.
source: >-
  Put UCF-Crime (https://www.crcv.ucf.edu/projects/real-world/) with its Temporal_Anomaly_Annotation.txt, and NWPU Campus
  (https://campusvad.github.io) with its NWPU_Campus_gt.npz, in one folder. Most of the paper's clips also need a clips.csv there.
pool: 400
categories:
  video:
    aliases: [surveillance, video-level]
    normal:
      - {name: good, train: 20, test: 60, aliases: [normal]}
    minor:
      - {name: jaywalking, test: 50}
      - {name: scuffle, test: 50}
      - {name: crossing_lawn, train: 14}
      - {name: forgetting_backpack, train: 15}
    moderate:
      - {name: stealing, test: 50}
      - {name: vandalism, test: 30}
      - {name: arrest, test: 30}
      - {name: littering, train: 13}
    severe:
      - {name: robbery, test: 55}
      - {name: road_accidents, test: 55, aliases: [road_accident]}
      - {name: explosion, test: 40}
      - {name: shooting, train: 15}
      - {name: arson, train: 15}
