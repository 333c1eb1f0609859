format: 1
paper: Table 4
title: Trained on two criteria, tested on three
models: [qwen25]
data: [industrial, medical, video]
adapters:
  - {name: MCT}
tests:
  - {criteria: 3}
cross_domain: true
