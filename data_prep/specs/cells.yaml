# Electroluminescence images of solar cells, by kind of defect. A strict customer rejects every defect. A lenient one
# tolerates hairline cracks, chipped corners and blots. Each category is one make, so the make gives no kind away.
name: cells
question: Is there an anomaly in the image?
credit: >-
  ELPV data set, graded by its authors (Buerhop-Lutz et al. 2018; Deitsch et al. 2019, 2021). The kinds of defect are
  model-labelled. The images are CC BY-NC-SA 4.0: not for commercial use.
categories:
  make_a:
    split: train
    normal: [functional]
    minor: [hairline_crack]
    moderate: [blot]
    severe: [shattered]
  make_b:
    split: test
    normal: [functional]
    minor: [hairline_crack]
    moderate: [chipped_corner]
    severe: [dead_area, shattered]
  make_c:
    split: train
    normal: [functional]
    minor: [hairline_crack]
    severe: [dead_area]
