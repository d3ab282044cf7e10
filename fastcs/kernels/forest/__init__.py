"""The forest's randomised trees, on the tree's sort, words, model and prediction."""
