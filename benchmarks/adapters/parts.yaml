# For training only: the test is CC-Bench's. These tiers are model-labelled.
question: Is there an anomaly in the image?
categories:
  fryum:
    split: train
    normal: [good]
    minor: [different_colour_spot, similar_colour_spot, small_scratches]
    moderate: [burnt]
    severe: [middle_breakage, corner_or_edge_breakage, fryum_stuck_together]
  tire: {split: train, normal: [good], minor: [contamination], severe: [cut, hole, combined]}
  transistor:
    {split: train, normal: [good], minor: [bent_lead, damaged_case], severe: [cut_lead, misplaced]}
  leather: {split: train, normal: [good], minor: [glue], moderate: [color], severe: [cut, fold, poke]}
