# SmolVLM-256M and its adapters on vLLM. From the repository's root:
#
#   vllm serve --config serve/smolvlm.yaml --lora-modules mct=output/mct_smolvlm/v0-<time>/checkpoint-<step>
#
# Without a GPU, `python -m serve smolvlm --adapter mct=PATH` needs no vLLM.
model: HuggingFaceTB/SmolVLM-256M-Instruct
dtype: float32  # As in training.
host: 127.0.0.1  # vLLM would listen on every interface.
port: 8000

# The same text as swift's. In the `string` format, vLLM would move all images to the front of the prompt.
chat-template: serve/templates/smolvlm.jinja
chat-template-content-format: openai
generation-config: vllm

max-model-len: 8192
limit-mm-per-prompt: {image: 64}  # A video row has four clips of 16 frames.
# One tile of 512 px, as in swift_configs/mct_smolvlm.yaml. vLLM alone can serve no other size, so an adapter that was
# trained on smaller images needs `python -m serve`.
mm-processor-kwargs:
  do_image_splitting: false
  size: {longest_edge: 512}
  use_fast: false  # Scales images with Pillow, as swift does. torchvision would give slightly other pixels.

enable-lora: true
max-lora-rank: 128  # for the recipes wired and tuned. MCT needs only 8, which is far quicker on a CPU.
