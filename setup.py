"""A shim for tools that expect one; the build is described in pyproject.toml."""

from setuptools import setup

setup()
