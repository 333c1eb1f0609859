format: 1
paper: Table 1
title: Base models on CC-Bench
models: [gpt-4o, gemini, qwen25, qwen25_32b, qwen3, internvl35, llava_ov15]
data: [industrial, medical, video]
