format: 1
paper: Figure 4
title: Pictured shots, named shots and MCT
figure: plane
models: [qwen25, qwen3, internvl35, llava_ov15]
data: [industrial, medical, video]
adapters:
  - {name: MCT}
tests:
  - {prompt: visual}
  - {prompt: text, base_only: true}
