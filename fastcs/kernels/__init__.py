"""Compiled code: serial kernels that read and fill arrays, most of them without the GIL."""
