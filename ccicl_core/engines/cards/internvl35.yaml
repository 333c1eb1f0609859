# InternVL3.5-8B. The keys are the fields of Card, in ../models.py.
family: {model_type: [internvl]}
gigabytes: 17.1
cell_pixels: 448
cell_tokens: 256
answer_logits: true
