"""What pyproject.toml declares is what the source imports, and no two files import each other."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
FOR_DEVELOPERS = {"dev", "test", "peers"}
BROUGHT_BY = {"llvmlite": "numba", "distributed": "dask"}  # each pins the other's version


def name_of(requirement):
    name = re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")
    return BROUGHT_BY.get(name, name)


@pytest.fixture(scope="module")
def requirements():
    extras = PROJECT["optional-dependencies"]
    return PROJECT["dependencies"] + [r for e in extras.keys() - FOR_DEVELOPERS for r in extras[e]]


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph(
        "fastcs", include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None
    )


def test_every_dependency_is_imported_and_every_import_declared(requirements, graph):
    packages = {module.split(".")[0] for module in graph.modules}
    foreign = packages - sys.stdlib_module_names - {"fastcs"}
    distributions = packages_distributions()
    imported = {name_of(distributions.get(package, [package])[0]) for package in foreign}
    assert imported == set(map(name_of, requirements))


def test_every_dependency_has_a_lower_bound_and_no_other(requirements):
    """So that ``make test-lowest`` tries it, and the package installs beside others."""
    assert [r for r in requirements if not re.fullmatch(r"[\w\[\]-]+>=[\d.]+", r)] == []


def test_no_two_files_import_each_other(graph):
    imports = {(m, n) for m in graph.modules for n in graph.find_modules_directly_imported_by(m)}
    assert sorted((m, n) for m, n in imports if m < n and (n, m) in imports) == []
