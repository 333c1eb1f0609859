# CC-ICL as a task of lmms-eval: lmms-eval --include_path tasks --tasks cc_icl --model MODEL
task: cc_icl
dataset_path: !function for_lmms_eval.FOLDER
test_split: test
output_type: generate_until
doc_to_messages: !function for_lmms_eval.messages
doc_to_text: episode  # Only for its log. A model that takes no messages cannot be shown the examples.
doc_to_target: answer
process_results: !function for_lmms_eval.results
generation_kwargs:
  temperature: 0
  do_sample: false
  max_new_tokens: !function for_lmms_eval.REPLY_TOKENS
metric_list:
  - {metric: cs, aggregation: !function for_lmms_eval.cs, higher_is_better: true}
  - {metric: ci, aggregation: !function for_lmms_eval.ci, higher_is_better: true}
  - {metric: overall, aggregation: !function for_lmms_eval.overall, higher_is_better: true}
  - {metric: episodes, aggregation: !function for_lmms_eval.episodes, higher_is_better: true}
