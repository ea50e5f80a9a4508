import doctest
import inspect
import pkgutil
import re
from importlib import import_module

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from matplotlib import pyplot

import facepose_jax as fp

MODULES = [fp] + [
    import_module(found.name)
    for found in pkgutil.walk_packages(fp.__path__, "facepose_jax.")
    if not found.name.endswith(".__main__")
]
FUNCTIONS = {
    f"{module.__name__}.{name}": function
    for module in MODULES
    for name in getattr(module, "__all__", ())
    if inspect.isfunction(function := inspect.unwrap(getattr(module, name)))
}


def doctests_of(module):
    names = {"fp": fp, "jax": jax, "jnp": jnp, "np": np, "eqx": eqx, "__name__": "__main__"}
    return [test for test in doctest.DocTestFinder().find(module, globs=names) if test.examples]


def section(function, title):
    """The indented text under a heading of a Google-style docstring."""
    found = re.search(rf"^{title}:\n((?: {{4}}.*\n?|\n)+)", inspect.getdoc(function) or "", re.M)
    return found[1].rstrip() if found else ""


@pytest.fixture(scope="module")
def original(tmp_path_factory, save_photo):
    folder = tmp_path_factory.mktemp("photos")
    for person, name in enumerate(["ada", "bo"]):
        for yaw in (-40, 0, 40):
            save_photo(folder / "people" / name / f"{yaw}.jpg", person, (yaw, 0, 0))
    save_photo(folder / "who.jpg", 1, (25, 5, 0), seed=3)
    return folder


@pytest.mark.parametrize(
    "module", [m for m in MODULES if doctests_of(m)], ids=lambda module: module.__name__
)
def test_the_examples_give_what_they_show(module, here):
    runner, report = doctest.DocTestRunner(verbose=False), []
    for test in doctests_of(module):
        runner.run(test, out=report.append)
    pyplot.close("all")
    if runner.failures:
        pytest.fail("".join(report), pytrace=False)


def test_jitted_functions_are_checked_too():
    learn_prior = FUNCTIONS["facepose_jax.implicit.learn_prior"]
    assert "population" in inspect.signature(learn_prior).parameters


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_describes_its_arguments_and_result(name):
    function = FUNCTIONS[name]
    signature = inspect.signature(function)
    described = re.findall(r"^ {4}\*{0,2}(\w+): +\S", section(function, "Args"), re.M)
    assert inspect.getdoc(function)
    assert sorted(described) == sorted(signature.parameters)
    if signature.return_annotation not in (None, "None"):
        assert section(function, "Returns") or section(function, "Yields")
