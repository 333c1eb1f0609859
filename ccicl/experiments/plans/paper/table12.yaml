format: 1
paper: Table 12
title: Trained on three criteria, tested on two
models: [qwen25]
data: [industrial, medical, video]
adapters:
  - {name: MCT, criteria: 3}
cross_domain: true
