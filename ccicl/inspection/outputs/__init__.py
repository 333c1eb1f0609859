"""Where verdicts go: a table, pages, and folders of sorted copies."""
