# Electroluminescence images of solar cells. Each cell's grade is the rater's confidence that it is defective
# (0, 1/3, 2/3 or 1), which stands in for severity here.
name: solar
question: Is there an anomaly in the image?
credit: >-
  ELPV data set, labelled by its authors (Buerhop-Lutz et al. 2018; Deitsch et al. 2019, 2021).
  The images are CC BY-NC-SA 4.0: not for commercial use.
categories:
  poly:
    split: train
    normal: [functional]
    minor: [possibly_defective]
    moderate: [likely_defective]
    severe: [defective]
  mono:
    split: test
    normal: [functional]
    minor: [possibly_defective]
    moderate: [likely_defective]
    severe: [defective]
