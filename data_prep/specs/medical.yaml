# CC-Bench's medical domain. The counts are those of the paper's Table 5.
# The paper does not list its tiers. Those of the test categories are inferred from the table's order and totals.
# Those of the training categories, and every cut between minor and moderate, are model-labelled guesses.
name: medical
question: Is this image abnormal?
credit: >-
  RadImageNet (Mei et al. 2022) and RadImageNet-VQA (Butsanets et al. 2026), labelled by their authors.
  Used under their own terms; do not pass the images on.
source: >-
  Ask for RadImageNet-VQA at https://huggingface.co/datasets/raidium/RadImageNet-VQA and put its alignment/ shards in a folder,
  or stream them (38 GB) with --root hf://raidium/RadImageNet-VQA. The CT/ and MR/ folders of RadImageNet
  (https://www.radimagenet.com) work too.
pool: 400
drop_blank: true
categories:
  abdomen:
    aliases: [CT/abd]
    normal:
      - {name: normal, train: 100}
    minor:
      - {name: urolithiasis, train: 100}
      - {name: post_op, train: 100}
    moderate:
      - {name: gallstone, train: 100}
    severe:
      - {name: osseous_neoplasm, train: 100}
      - {name: renal_lesion, train: 100}
      - {name: liver_lesion, train: 100}
  ankle_foot:
    aliases: [MR/af]
    normal:
      - {name: normal, train: 100}
    minor:
      - {name: cfl_pathology, train: 99}
      - {name: post_op, train: 99}
    moderate:
      - {name: plantar_plate_tear, train: 99, aliases: [plantar_plate_tea]}
      - {name: atfl_pathology, train: 100}
    severe:
      - {name: osseous_neoplasm, train: 99}
      - {name: fat_containing_tumor, train: 100}
      - {name: osseous_disruption, train: 99}
  lung:
    aliases: [CT/lung]
    normal:
      - {name: normal, test: 100}
    minor:
      - {name: bronchiectasis, test: 100}
      - {name: airspace_opacity, test: 98}
    moderate:
      - {name: nodule, test: 96}
    severe:
      - {name: interstitial_lung_disease, test: 98}
      - {name: parenchyma_destruction, test: 98}
  spine:
    aliases: [MR/spine]
    normal:
      - {name: normal, test: 75}
    minor:
      - {name: disc_pathology, test: 100}
      - {name: facet_arthropathy, test: 96}
    moderate:
      - {name: cystic_lesions, test: 100}
    severe:
      - {name: cord_pathology, test: 75}
      - {name: dural_epidural_abn, test: 75}
      - {name: foraminal_pathology, test: 74, aliases: [foraminal_pathlogy]}
  knee:
    aliases: [MR/knee]
    normal:
      - {name: normal, test: 100}
    minor:
      - {name: fcl_pathology, test: 100}
      - {name: muscle_strain, test: 100}
    moderate:
      - {name: post_operative_acl, test: 77}
    severe:
      - {name: fracture, test: 100}
      - {name: bone_inflammation, test: 100}
  brain:
    aliases: [MR/brain]
    normal:
      - {name: normal, test: 50}
    minor:
      - {name: focal_flair_hyper, test: 99}
    moderate:
      - {name: white_matter_change, test: 100, aliases: [white_matter_changes]}
    severe:
      - {name: acute_infarct, test: 49}
      - {name: arteriovenous_anomaly, test: 50}
      - {name: extra, test: 50}
