format: 1
paper: Table 13
title: Training on one criterion, against both
models: [qwen25]
data: [industrial, medical, video]
adapters:
  - {name: Criterion A, train_criterion: A}
  - {name: Criterion B, train_criterion: B}
  - {name: MCT}
