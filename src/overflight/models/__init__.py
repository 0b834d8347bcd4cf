"""The model file, its card, and the engines that run it."""
