"""How the perceptron's kernels and their subroutines are compiled. NaN keeps its meaning."""

from fastcs.kernels.jit import compiler

kernel = compiler.kernel(fastmath={"contract"}, allocates=False)
subroutine = compiler.subroutine(fastmath={"contract"})
# For a sum that has to vectorise, which reorders its terms: the same way on every call.
reduction = compiler.subroutine(fastmath={"contract", "reassoc", "nsz"})
