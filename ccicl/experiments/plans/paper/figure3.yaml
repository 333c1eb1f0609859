format: 1
paper: Figure 3
title: The number of shots, in industrial inspection
figure: shots
models: [gpt-4o, gemini, qwen25, qwen25_32b, qwen3, internvl35, llava_ov15]
data: [industrial]
tests:
  - {shots: 3}
  - {shots: 6}
  - {shots: 9}
