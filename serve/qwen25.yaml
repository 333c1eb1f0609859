# Qwen2.5-VL-7B and its adapters on vLLM. Needs one GPU. From the repository's root:
#
#   make setup-serve && source .venv/bin/activate
#   vllm serve --config serve/qwen25.yaml --lora-modules mct=output/mct_qwen25/v0-<time>/checkpoint-<step>
model: Qwen/Qwen2.5-VL-7B-Instruct
host: 127.0.0.1  # vLLM would listen on every interface.
port: 8000

# The same text as swift's. In the `string` format, vLLM would move all images to the front of the prompt.
chat-template: serve/templates/qwen25.jinja
chat-template-content-format: openai
# The model's own settings hold a repetition penalty, which would count the shots' Yes and No against the answer.
generation-config: vllm

max-model-len: 8192
limit-mm-per-prompt: {image: 64, video: 0}  # A video row has four clips of 16 frames.
mm-processor-kwargs:
  max_pixels: 1003520  # Must equal max_pixels in swift_configs/mct_qwen25.yaml.
  use_fast: false  # Scales images with Pillow, as swift does. torchvision would give slightly other pixels.

enable-lora: true
max-lora-rank: 8  # vLLM refuses 4; a rank-4 adapter loads under 8.
