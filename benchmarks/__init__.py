"""Speed and memory, as ratios measured side by side. docs/results.md holds the current figures."""
