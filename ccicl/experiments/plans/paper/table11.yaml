format: 1
paper: Table 11
title: MCT across domains, with three criteria
models: [qwen25]
data: [industrial, medical, video]
adapters:
  - {name: MCT, criteria: 3}
tests:
  - {criteria: 3}
cross_domain: true
