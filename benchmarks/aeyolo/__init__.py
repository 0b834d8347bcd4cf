"""The experiments of the AE-YOLO paper. `ablation`, `hard_cases` and `attention` are commands."""
