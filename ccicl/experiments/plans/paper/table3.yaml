format: 1
paper: Table 3
title: MCT across domains, and on general benchmarks
models: [qwen25]
data: [industrial, medical, video, mmbench, mmstar]
adapters:
  - {name: MCT}
cross_domain: true
