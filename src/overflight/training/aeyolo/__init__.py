"""AE-YOLO (Li, Peng, Li and Liu 2023), YOLOv4-tiny, and the ablations between them."""
