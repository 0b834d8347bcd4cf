"""Scale, tile, run and merge. Knows a model file's contract, and no architecture."""
