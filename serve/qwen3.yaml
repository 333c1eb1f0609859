# Qwen3-VL-8B and its adapters on vLLM. Needs one GPU. From the repository's root:
#
#   make setup-serve && source .venv/bin/activate
#   vllm serve --config serve/qwen3.yaml --lora-modules mct=output/mct_qwen3/v0-<time>/checkpoint-<step>
model: Qwen/Qwen3-VL-8B-Instruct
host: 127.0.0.1  # vLLM would listen on every interface.
port: 8000

# The same text as swift's. In the `string` format, vLLM would move all images to the front of the prompt.
chat-template: serve/templates/qwen3.jinja
chat-template-content-format: openai
# The model's own settings may hold a repetition penalty, which would count the shots' Yes and No against the answer.
generation-config: vllm

max-model-len: 8192
limit-mm-per-prompt: {image: 64, video: 0}  # A video row has four clips of 16 frames.
# Both limits must equal those in swift_configs/mct_qwen3.yaml. The model's own minimum would scale a frame of 224 px
# up to 256, which swift does not do.
mm-processor-kwargs:
  min_pixels: 4096
  max_pixels: 1048576
  use_fast: false  # Scales images with Pillow, as swift does. torchvision would give slightly other pixels.

enable-lora: true
max-lora-rank: 8  # vLLM refuses 4; a rank-4 adapter loads under 8.
