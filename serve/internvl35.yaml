# InternVL3.5-8B and its adapters on vLLM. Needs one GPU. From the repository's root:
#
#   make setup-serve && source .venv/bin/activate
#   vllm serve --config serve/internvl35.yaml --lora-modules mct=output/mct_internvl35/v0-<time>/checkpoint-<step>
model: OpenGVLab/InternVL3_5-8B-HF
host: 127.0.0.1  # vLLM would listen on every interface.
port: 8000

# The same text as swift's. In the `string` format, vLLM would move all images to the front of the prompt.
chat-template: serve/templates/internvl35.jinja
chat-template-content-format: openai
# The model's own settings may hold a repetition penalty, which would count the shots' Yes and No against the answer.
generation-config: vllm

max-model-len: 20480  # An image takes 256 tokens, however small.
limit-mm-per-prompt: {image: 64, video: 0}  # A video row has four clips of 16 frames.

enable-lora: true
max-lora-rank: 8  # vLLM refuses 4; a rank-4 adapter loads under 8.
