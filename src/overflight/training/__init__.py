"""Networks, augmentation, losses, the loop and export: the only package that imports PyTorch."""
