# Multi-criterion training (MCT) of SmolVLM-256M, for machines without a GPU. The paper does not use this model.
#
#   make data setup-train && source .venv/bin/activate
#   swift sft --config swift_configs/mct_smolvlm.yaml      # from ms-swift 4.1 on, leave out `--config`
#
# Each run gets a folder of its own, output/mct_smolvlm/v<N>-<time>/, so no adapter is overwritten.
model: HuggingFaceTB/SmolVLM-256M-Instruct
model_type: ccicl_smolvlm
template: ccicl_smolvlm
use_hf: true
check_model: false  # The check calls ModelScope, even with use_hf.
model_kwargs:
  # Every image is scaled to this multiple of 64. 256 is about three times as fast and sees much less. Plain
  # `vllm serve` takes only the native 512; `python -m serve` takes any.
  smolvlm_image_size: 512
external_plugins:
  - swift_configs/plugins/launch.py
  - swift_configs/plugins/check_rows.py
  - swift_configs/plugins/smolvlm.py
  - swift_configs/plugins/vision_cache.py  # Only saves time.

dataset: data/train.jsonl
split_dataset_ratio: 0
strict: true  # Otherwise swift swaps an over-long or broken row for another, without a word.
output_dir: output/mct_smolvlm
save_strategy: epoch
logging_steps: 1
report_to: none

# Table 8, but for the precision: most CPUs only emulate bfloat16.
per_device_train_batch_size: 2
gradient_accumulation_steps: 2
num_train_epochs: 2
learning_rate: 1.0e-4
warmup_ratio: 0.05
optim: adamw_torch
weight_decay: 0.1
lr_scheduler_type: cosine
torch_dtype: float32
fp16: false  # swift would turn it on for float32 weights.
max_length: 2048
seed: 42
lora_rank: 4
lora_alpha: 32
# A target_modules list would also hit the vision tower, which has a q_proj and a k_proj too.
target_regex: '^model\.text_model\.layers\.\d+\.self_attn\.(q_proj|k_proj)$'

# As in mct_qwen25.yaml
lora_dropout: 0.05
adam_beta1: 0.9
adam_beta2: 0.95
max_grad_norm: 1.0
data_seed: 42

# These save time and change no result.
gradient_checkpointing: false
use_logits_to_keep: true
dataloader_num_workers: 0
