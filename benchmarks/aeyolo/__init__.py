"""What the benchmarks of the AE-YOLO paper share."""
