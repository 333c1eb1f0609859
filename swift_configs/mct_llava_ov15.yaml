# Multi-criterion training (MCT) of LLaVA-OneVision-1.5-8B, with the settings of the paper's Table 8. Needs one GPU.
#
#   make data setup-train && source .venv/bin/activate
#   swift sft --config swift_configs/mct_llava_ov15.yaml      # from ms-swift 4.1 on, leave out `--config`
#
# Each run gets a folder of its own, output/mct_llava_ov15/v<N>-<time>/, so no adapter is overwritten.
#
# swift runs Python code from this model's repository. That code was never loaded here; see docs/results.md.
model: lmms-lab/LLaVA-OneVision-1.5-8B-Instruct
model_type: llava_onevision1_5
template: llava_onevision1_5
use_hf: true
check_model: false  # The check calls ModelScope, even with use_hf.
# No image setting: this model's template reads none.
external_plugins:
  - swift_configs/plugins/launch.py
  - swift_configs/plugins/check_rows.py

dataset: data/train.jsonl
split_dataset_ratio: 0
strict: true  # Otherwise swift swaps an over-long or broken row for another, without a word.
output_dir: output/mct_llava_ov15
save_strategy: epoch
logging_steps: 1
report_to: none

# Table 8
per_device_train_batch_size: 2
gradient_accumulation_steps: 2
num_train_epochs: 2
learning_rate: 1.0e-4
warmup_ratio: 0.05
optim: adamw_torch
weight_decay: 0.1
lr_scheduler_type: cosine
torch_dtype: bfloat16
max_length: 2048
seed: 42
lora_rank: 4
lora_alpha: 32
# Appendix B.1: the language model's query and key. A target_modules list would ignore freeze_vit.
target_regex: '^model\.language_model\.layers\.\d+\.self_attn\.(q_proj|k_proj)$'

# The paper is silent on these. They are swift's defaults, written out so that a new release cannot move them.
lora_dropout: 0.05
adam_beta1: 0.9
adam_beta2: 0.95
max_grad_norm: 1.0
data_seed: 42
