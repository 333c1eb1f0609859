# `--swap cpu`: stand-ins with which every plan runs without a GPU, a key or a data set of your own.
# They show that the steps work. Their scores say nothing about the paper's models or data.
format: 1
episodes: 8
image_size: 128
models:
  qwen25: smolvlm
  qwen25_32b: smolvlm
  qwen3: smolvlm
  internvl35: smolvlm
  llava_ov15: smolvlm
data:
  industrial: {spec: solar, seed: 1}
  medical: {spec: solar, seed: 2}
  video: {spec: solar, seed: 3}
without: [gpt-4o, gemini, mmbench, mmstar]
