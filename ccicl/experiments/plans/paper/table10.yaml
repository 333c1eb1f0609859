format: 1
paper: Table 10
title: MCT with three criteria
models: [qwen25]
data: [industrial, medical, video]
adapters:
  - {name: MCT, criteria: 3}
tests:
  - {criteria: 3}
