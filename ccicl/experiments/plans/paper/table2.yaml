format: 1
paper: Table 2
title: MCT against the base models
models: [qwen25, qwen3, internvl35, llava_ov15]
data: [industrial, medical, video]
adapters:
  - {name: MCT}
