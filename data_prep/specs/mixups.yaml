# Solar cells of other designs have got into a line that uses cells with three solid busbars. A strict customer rejects
# them, and a lenient one takes them. Both reject shattered cells.
name: mixups
question: Is there an anomaly in the image?
credit: >-
  ELPV data set, graded by its authors (Buerhop-Lutz et al. 2018; Deitsch et al. 2019, 2021). The designs are
  model-labelled. The images are CC BY-NC-SA 4.0: not for commercial use.
categories:
  polycrystalline:
    normal: [{name: three_busbars, train: 4}]
    minor: [{name: dashed_busbars, train: 4}]
    moderate: [{name: two_busbars, train: 4}]
    severe: [{name: shattered, train: 4}]
  monocrystalline:
    split: test
    normal: [three_busbars]
    minor: [dashed_busbars]
    moderate: [edge_contacts]
    severe: [shattered]
