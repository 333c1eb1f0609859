format: 1
paper: Figure 8
title: Pairs of answers to sensitive queries
figure: pairs
models: [gpt-4o, gemini, qwen25, qwen25_32b, qwen3, internvl35, llava_ov15]
data: [industrial, medical, video]
