# LLaVA-OneVision-1.5-8B and its adapters. vLLM does not have this model, so this is a config for `swift deploy`.
# Needs one GPU. From the repository's root:
#
#   make setup-train && source .venv/bin/activate
#   swift deploy --config serve/llava_ov15.yaml --adapters mct=output/mct_llava_ov15/v0-<time>/checkpoint-<step>
#
# swift runs Python code from this model's repository. That code was never loaded here; see docs/results.md.
model: lmms-lab/LLaVA-OneVision-1.5-8B-Instruct
served_model_name: lmms-lab/LLaVA-OneVision-1.5-8B-Instruct
infer_backend: transformers
host: 127.0.0.1  # swift would listen on every interface. Its port is 8000.

# As in swift_configs/mct_llava_ov15.yaml
model_type: llava_onevision1_5
template: llava_onevision1_5
torch_dtype: bfloat16
use_hf: true

load_args: false  # An adapter's args.json would change how the base model is served.
repetition_penalty: 1.0  # The model's own would count the shots' Yes and No against the answer.
verbose: false
log_interval: -1
external_plugins:
  - swift_configs/plugins/launch.py
  - swift_configs/plugins/one_at_a_time.py
  - swift_configs/plugins/port_and_key.py
