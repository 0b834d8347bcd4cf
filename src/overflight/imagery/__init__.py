"""Pixels: pictures, rasters and video."""
