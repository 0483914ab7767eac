"""hetero's own kernel code says that it is built in."""

import importlib
import inspect
import pkgutil
import re

import hetero.language
from hetero.language.kernel import is_internal

KERNEL_TYPES = re.compile(r"language\.types import .*(Array|Complex|Integer|Number|Real)")


def test_every_module_of_kernel_code_in_the_language_is_marked():
    found = pkgutil.walk_packages(hetero.language.__path__, "hetero.language.")
    modules = [importlib.import_module(each.name) for each in found]
    unmarked = {
        module.__name__
        for module in modules
        if KERNEL_TYPES.search(inspect.getsource(module))
        for function in vars(module).values()
        if inspect.isfunction(function) and function.__globals__ is vars(module)
        if not is_internal(function)
    }
    assert unmarked == set()


def test_a_name_does_not_make_a_function_built_in():
    scope = {"__name__": "hetero.language.mine"}
    exec("def f(): pass", scope)
    assert not is_internal(scope["f"])
