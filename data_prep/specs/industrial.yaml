# CC-Bench's industrial domain. The counts are those of the paper's Table 7.
# The paper does not list its tiers. Those of the test categories are inferred from the table's order and totals.
# Those of the training categories, and every cut between minor and moderate, are model-labelled guesses.
name: industrial
question: Is there an anomaly in the image?
credit: >-
  MVTec AD, labelled by its authors (Bergmann et al. 2019, 2021). CC BY-NC-SA 4.0: not for commercial use.
source: >-
  Download MVTec AD from https://www.mvtec.com/company/research/datasets/mvtec-ad;
  the folder may hold its archive, or bottle/, cable/ and the other categories.
categories:
  cable:
    normal:
      - {name: good, train: 15}
    minor:
      - {name: bent_wire, train: 13}
      - {name: poke_insulation, train: 10}
    moderate:
      - {name: cable_swap, train: 12}
    severe:
      - {name: missing_cable, train: 12}
      - {name: missing_wire, train: 10}
      - {name: cut_inner_insulation, train: 14}
      - {name: cut_outer_insulation, train: 10}
      - {name: combined, train: 11}
  leather:
    normal:
      - {name: good, train: 20}
    minor:
      - {name: glue, train: 19}
    moderate:
      - {name: color, train: 19}
    severe:
      - {name: cut, train: 19}
      - {name: fold, train: 17}
      - {name: poke, train: 18}
  carpet:
    normal:
      - {name: good, test: 12}
    minor:
      - {name: thread, test: 19}
    moderate:
      - {name: color, test: 19}
    severe:
      - {name: hole, test: 12}
      - {name: cut, test: 12}
      - {name: metal_contamination, test: 12}
  grid:
    normal:
      - {name: good, test: 8}
    minor:
      - {name: thread, test: 11}
    moderate:
      - {name: glue, test: 11}
    severe:
      - {name: broken, test: 7}
      - {name: bent, test: 7}
      - {name: metal_contamination, test: 8}
  tile:
    normal:
      - {name: good, test: 33}
    minor:
      - {name: oil, test: 13}
      - {name: gray_stroke, test: 13}
    moderate:
      - {name: glue_strip, test: 12}
      - {name: rough, test: 12}
    severe:
      - {name: crack, test: 17}
  wood:
    normal:
      - {name: good, test: 19}
    minor:
      - {name: scratch, test: 21}
      - {name: color, test: 8}
    moderate:
      - {name: liquid, test: 10}
    severe:
      - {name: hole, test: 10}
      - {name: combined, test: 11}
  bottle:
    normal:
      - {name: good, test: 10}
    minor:
      - {name: contamination, test: 21}
    severe:
      - {name: broken_large, test: 10}
      - {name: broken_small, test: 10}
  capsule:
    normal:
      - {name: good, test: 23}
    minor:
      - {name: scratch, test: 23}
      - {name: faulty_imprint, test: 22}
    moderate:
      - {name: squeeze, test: 20}
    severe:
      - {name: crack, test: 23}
      - {name: poke, test: 21}
  hazelnut:
    normal:
      - {name: good, test: 7}
    minor:
      - {name: print, test: 17}
    severe:
      - {name: hole, test: 6}
      - {name: crack, test: 6}
      - {name: cut, test: 6}
  metal_nut:
    normal:
      - {name: good, test: 18}
    minor:
      - {name: color, test: 22}
    moderate:
      - {name: scratch, test: 23}
    severe:
      - {name: bent, test: 18}
      - {name: flip, test: 18}
  pill:
    normal:
      - {name: good, test: 17}
    minor:
      - {name: color, test: 25}
      - {name: scratch, test: 24}
    moderate:
      - {name: faulty_imprint, test: 19}
    severe:
      - {name: crack, test: 17}
      - {name: contamination, test: 17}
      - {name: pill_type, test: 9}
      - {name: combined, test: 17}
  screw:
    normal:
      - {name: good, test: 15}
    minor:
      - {name: scratch_neck, test: 25}
    moderate:
      - {name: scratch_head, test: 24}
    severe:
      - {name: manipulated_front, test: 14}
      - {name: thread_top, test: 14}
      - {name: thread_side, test: 14}
  zipper:
    normal:
      - {name: good, test: 12}
    minor:
      - {name: fabric_border, test: 17}
      - {name: rough, test: 17}
    moderate:
      - {name: fabric_interior, test: 16}
    severe:
      - {name: broken_teeth, test: 11}
      - {name: split_teeth, test: 11}
      - {name: squeezed_teeth, test: 12}
      - {name: combined, test: 12}
