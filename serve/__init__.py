"""Plain vLLM YAML and chat templates, and `python -m serve`, which starts an engine and waits until it is ready."""
