"""Functions that are optimised once, as a part of the kernel that calls them.

Numba optimises every function with all that it calls, and turns it into machine code. A callee
five calls deep goes through that six times, which triples the tree's compile time. Here a callee
is only translated to LLVM's language and linked in.

Most of the tree's loops run over a few classes. Vectorising and unrolling those would double
LLVM's work and gain nothing, so a *branchy* kernel has it done only to its *hot* callees.
"""

import functools
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global

# Passes for what no kernel has: closures, "with", array expressions, literals, parallel loops.
_NEEDLESS_PASSES = {
    "LiteralPropagation",
    "Rewrite dynamic raises",
    "annotate_types",
    "dump_parfor_diagnostics",
    "find_literally",
    "inline_closure_likes",
    "inline_inlinables",
    "literal_unroll",
    "make_function_op_code_to_jit_function",
    "nopython_rewrites",
    "with_lifting",
}
_MOST_INLINED_BLOCKS = 25  # to inline a longer function costs more compile time than it gains
_DEFAULT_FLAGS = compiler.Flags().values()


class _Flags(compiler.Flags):
    def values(self) -> dict[str, Any]:
        """The same, but quickly: typing hashes and compares them for each overload it tries."""
        return _DEFAULT_FLAGS | self._values


class _HotLibrary(JITCodeLibrary):
    def _finalize_final_module(self) -> None:
        self._finalized = True


class _LinkOnlyLibrary(_HotLibrary):
    def _optimize_final_module(self) -> None:
        pass


class _BranchyLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        if llvm.llvm_version_info[0] >= 22:  # LLVM 15 then takes many minutes over the tree
            _make_subroutines_private(self._final_module)
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization = tuning.loop_interleaving = tuning.loop_unrolling = False
        builder = llvm.create_pass_builder(self.codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


def _make_subroutines_private(module: Any) -> None:
    """Only then may LLVM drop the arguments that they ignore, most of each array's.

    Internal linkage would leave their names in the JIT, for later kernels to call wrongly.
    """
    for function in module.functions:
        if function.linkage == llvm.Linkage.linkonce_odr and "6fastcs" in function.name[:12]:
            function.linkage = llvm.Linkage.private
            is_long = sum(1 for _ in function.blocks) > _MOST_INLINED_BLOCKS
            if is_long and b"alwaysinline" not in b" ".join(function.attributes):
                function.add_function_attribute("noinline")


class _LeanCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        # That pass marks where each variable dies, which matters only if references are counted.
        needless = _NEEDLESS_PASSES | (set() if self.state.flags.nrt else {"ir_legalization"})
        pipeline.passes = [one for one in pipeline.passes if one[0].name() not in needless]
        pipeline.finalize()
        return [pipeline]


class BranchyCompiler(_LeanCompiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _BranchyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def make_subroutine(
    function: Callable[..., Any], *, allocates: bool, hot: bool, **options: Any
) -> None:
    """Let kernels call ``function``, with positional arguments. ``options`` are those of njit."""

    @functools.cache
    def translated(arguments: tuple[Any, ...]) -> Any:
        flags = _Flags()
        cpu_target.options.parse_as_flags(flags, {"nopython": True, "_nrt": allocates, **options})
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = (_HotLibrary if hot else _LinkOnlyLibrary)(
            target.codegen(), function.__qualname__
        )
        lean = _LeanCompiler(typing, target, library, arguments, None, flags, {})
        return lean.compile_extra(function)

    class Typing(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return None if keywords else translated(tuple(map(_widened, arguments))).signature

    infer_global(function, types.Function(Typing))

    @numba.extending.lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = translated(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, arguments)


def _widened(argument: Any) -> Any:
    """All signed integers are one type, so that a function is translated once for them."""
    argument = types.unliteral(argument)
    return types.int64 if isinstance(argument, types.Integer) and argument.signed else argument
