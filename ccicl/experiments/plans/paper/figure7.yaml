format: 1
paper: Figure 7
title: The number of shots, in medical diagnosis and video surveillance
figure: shots
models: [gpt-4o, gemini, qwen25, qwen25_32b, qwen3, internvl35, llava_ov15]
data: [medical, video]
tests:
  - {shots: 3}
  - {shots: 6}
  - {shots: 9}
