"""What `import planner` offers."""

import ast
import inspect
import pydoc
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

import pytest

import planner

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", planner.__all__)
def test_help_shows_each_name_with_its_parameters(name):
    assert f" {name}(" in pydoc.plain(pydoc.render_doc(planner))
    offered = getattr(planner, name)
    methods = [method for own, method in inspect.getmembers(offered, inspect.isfunction) if own[0] != "_"]
    for function in [offered, *methods]:
        for parameter in inspect.signature(function).parameters.keys() - {"self"}:
            assert f"{parameter}:" in inspect.getdoc(function), function


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    declared = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"] + extras["dask"]}
    imported = set()
    for path in chain(*((ROOT / package).rglob("*.py") for package in ("app", "planner", "migrations"))):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                imported |= {module.split(".")[0] for module in modules}
    distributions = packages_distributions()
    for module in imported - sys.stdlib_module_names - {"app", "planner"}:
        assert {name.lower().replace("_", "-") for name in distributions[module]} & declared, module
