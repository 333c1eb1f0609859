# InternVL3.5-8B. The keys are the fields of Card, in ../models.py.
cell_pixels: 448
cell_tokens: 256
answer_logits: true
