"""The public names are those that docs/api.toml lists. Names may be added, and never taken away."""

import functools
import importlib
import inspect
import re
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest

import hetero as ht

PAGES = tomllib.loads((Path(__file__).parents[1] / "docs/api.toml").read_text("utf-8"))["pages"]
NAMES = defaultdict(list, {"hetero.language.atomic": [*ht.atomic.__all__]})
MEMBERS = {}
for page in PAGES:
    NAMES[page["module"]] += page["names"].split()
    MEMBERS |= {(page["module"], k): x.split() for k, x in page.get("members", {}).items()}

SIGNATURES = """
    ht.kernel(function) ht.fma(a, b, c) ht.sincospi(x) ht.erf(x) ht.erfc(x)
    ht.private(shape, dtype) ht.groups(count, size) ht.grad(function, argnums, has_aux)
    ht.value_and_grad(function, argnums, has_aux) ht.jvp(function, primals, tangents, has_aux)
    ht.jacobian(function, argnums, has_aux) ht.hessian(function, argnums, has_aux)
    ht.custom_jvp(function) ht.stop_gradient(value) ht.device(spec, fast, options) ht.devices()
    ht.Bins(count, low, high) ht.Histograms(shapes, max_weight, exact)
    ht.Records(dtype, capacity) ht.Pool(devices) ht.cluster(spec, fast, options)
    ht.Checkpoint(path, key, interval) ht.Grid(where, shape, halo, periodic) ht.host_task(modes)
    ht.accumulating(work, totals) ht.alternatives(default, others)
    ht.native(source, name, parameters) ht.profile() ht.tune(again) Device.array(values, dtype)
    Device.zeros(shape, dtype) Device.empty(shape, dtype) Device.zeros_like(model, dtype)
    Device.empty_like(model, dtype)
    Device.launch(kernel, space, arguments, after, priority, keywords)
    Device.reduce(kernel, space, arguments, axis, op, identity, progress, checkpoint, out, keywords)
    Device.partial(kernel, space, arguments, op, identity, progress, checkpoint, keywords)
    Device.record() Device.map(function, operands, out) Device.wait() Device.shared(shape, dtype)
    Device.from_dlpack(array) Device.source(kernel, space, arguments, reduce) Buffer.numpy()
    Buffer.copy() Buffer.write(values) Buffer.reshape(shape) Event.done() Event.wait()
    Partial.merge(other, differing)
"""


@pytest.mark.parametrize("name", NAMES)
def test_modules_export_the_listed_names(name):
    assert sorted(importlib.import_module(name).__all__) == sorted(NAMES[name])


@pytest.mark.parametrize("module", NAMES)
def test_public_functions_classes_and_properties_have_docstrings(module):
    lacking = []
    for name in NAMES[module]:
        found = {name: (own := getattr(importlib.import_module(module), name))}
        if inspect.isclass(own):
            members = MEMBERS.get((module, name), vars(own))
            found |= {f"{name}.{x}": getattr(own, x, None) for x in members if x[0] != "_"}
        lacking += [x for x, value in found.items() if needs_one(value) and not has_one(value)]
    assert lacking == []


def needs_one(value):
    return inspect.isfunction(value) or isinstance(
        value, type | property | functools.cached_property | ht.Kernel
    )


def has_one(value):
    """Dataclasses and NamedTuples make up one from their fields."""
    text = value.__doc__ if isinstance(value, type) else inspect.getdoc(value)
    return bool(text) and not re.match(r"\w+\(.*\)$", text)


def test_members_exist_and_parameters_keep_their_names():
    device = ht.device("numba")
    owners = {
        "ht": ht,
        "Device": device,
        "Pool": ht.device("serial,serial"),
        "Cluster": ht.cluster("serial"),
        "Buffer": device.zeros(1),
        "Event": device.launch(lambda i: None, 1),
        "Partial": device.partial(lambda i: i, 1),
    }
    for name, owner in owners.items():
        assert [x for x in MEMBERS.get(("hetero", name), ()) if not hasattr(owner, x)] == []
    for owner, name, parameters in re.findall(r"(\w+)\.(\w+)\((.*?)\)", SIGNATURES):
        assert ", ".join(inspect.signature(getattr(owners[owner], name)).parameters) == parameters
