"""A perceptron with one hidden layer, trained by Levenberg-Marquardt steps.

Rows come in blocks, and the row is the last axis of every array, so that each inner loop runs over
contiguous rows in SIMD. No kernel calls BLAS, whose results depend on its number of threads.
"""
