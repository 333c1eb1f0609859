format: 1
paper: Figure 6
title: Reasoning before and after MCT
figure: reasoning
models: [qwen25]
data: [industrial, medical]
adapters:
  - {name: MCT}
tests:
  - {prompt: cot, episodes: 100}  # The paper shows a few traces, and scores none.
