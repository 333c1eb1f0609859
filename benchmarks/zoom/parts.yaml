# The first fold. The second swaps the splits. The last three have CC-Bench's tiers; the others' are model-labelled.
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
  bottle: {split: test, normal: [good], minor: [contamination], severe: [broken_large, broken_small]}
  capsule: {split: test, normal: [good], minor: [scratch, faulty_imprint], moderate: [squeeze], severe: [crack, poke]}
  screw:
    split: test
    normal: [good]
    minor: [scratch_neck]
    moderate: [scratch_head]
    severe: [manipulated_front, thread_top, thread_side]
