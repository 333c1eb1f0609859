# The recipe `tuned` for Qwen2.5-VL-7B; see docs/training.md. Needs one GPU. Never run on the real weights.
#
#   make setup-train && source .venv/bin/activate
#   python -m data_prep build solar --recipe tuned --out data/tuned
#   swift sft --config swift_configs/tuned_qwen25.yaml      # from ms-swift 4.1 on, leave out `--config`
#
# vLLM needs `--max-lora-rank 256` for the adapter.
model: Qwen/Qwen2.5-VL-7B-Instruct
model_type: qwen2_5_vl
template: qwen2_5_vl
use_hf: true
check_model: false  # The check calls ModelScope, even with use_hf.
model_kwargs:
  max_pixels: 1003520  # Must equal max_pixels in serve/qwen25.yaml.
external_plugins:
  - swift_configs/plugins/launch.py
  - swift_configs/plugins/check_rows.py
  - swift_configs/plugins/wiring.py

dataset: data/tuned/train.jsonl
split_dataset_ratio: 0
strict: true  # Otherwise swift swaps an over-long or broken row for another, without a word.
output_dir: output/tuned_qwen25
save_strategy: steps
logging_steps: 1
report_to: none

torch_dtype: bfloat16
max_length: 4096  # A row has seven pictures.
seed: 42
data_seed: 42
lora_rank: 256  # two attention heads
lora_alpha: 256
lora_dropout: 0.0
# The attention of layers 3 to 12.
target_regex: '^model\.language_model\.layers\.([3-9]|1[0-2])\.self_attn\.[qkvo]_proj$'

# wiring.py sets the first weights, and these train the layers that match. They were chosen on SmolVLM.
num_train_epochs: 1
per_device_train_batch_size: 1
gradient_accumulation_steps: 1
learning_rate: 4.0e-4
lr_scheduler_type: linear
warmup_ratio: 0.05
weight_decay: 0.0  # It would undo the wiring.
adam_beta1: 0.9
adam_beta2: 0.95
max_grad_norm: 1.0
