"""How the perceptron's kernels and their subroutines are compiled. NaN keeps its meaning."""

from functools import partial
from typing import Any

from numba.core.compiler import Compiler

from fastcs.kernels import compiler


class _CompiledByKernel(Compiler):
    """Leaves a subroutine's optimisation and machine code to the kernel that it ends up in.

    Numba would do both again at each level of calls, which nearly doubles the compile time. It
    still does so in a version whose libraries lack these attributes.
    """

    def compile_extra(self, function: Any) -> Any:
        library = self.state.targetctx.codegen().create_library(function.__qualname__)
        if hasattr(library, "_shared_module") and hasattr(library, "_final_module"):
            library._optimize_final_module = partial(_keep_for_linking, library)
            self.state.library = library
        return super().compile_extra(function)


def _keep_for_linking(library: Any) -> None:
    library._shared_module = library._final_module.clone()
    for function in library._final_module.functions:
        if not function.is_declaration:
            if function.linkage.name == "external":
                library._shared_module.get_function(function.name).linkage = "linkonce_odr"
            function.linkage = "available_externally"  # for which LLVM emits no code


_subroutine = partial(compiler.subroutine, pipeline_class=_CompiledByKernel)

kernel = compiler.kernel(fastmath={"contract"}, _nrt=False)
subroutine = _subroutine(fastmath={"contract"})
# For a function within a loop that has to vectorise.
elementwise = _subroutine(fastmath={"contract"}, forceinline=True)
# For a sum that has to vectorise, which reorders its terms: the same way on every call.
reduction = _subroutine(fastmath={"contract", "reassoc", "nsz"})
