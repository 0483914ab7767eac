"""The public names are those that docs/api.md lists. Names may be added, and never taken away."""

import importlib
import inspect
import re
from pathlib import Path

import pytest

import hetero as ht

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
LISTED = re.findall(r"`(ht|Device|Buffer|Event|Partial)\.(\w+)(\([\w, ]*\))?`", PAGE)

EXPORTS = {
    "hetero.language.atomic": """add compare_and_swap exchange max min""",
    "hetero.backend": """CONTRACT C_MATH FINISHED GPU_TUNABLE Backend Bytes
        Capabilities CudaExchange DeviceInfo Dialect Marker
        Program Queue Staging Target cached own_cores pci_hardware
        positive_integer render_c wait_until core_count uuid_hardware NativeSource Launch Replays
        DeviceError DeviceMemoryError DeviceUnavailableError InputError KernelError""",
    "hetero.cli": """DeviceOption FastOption Files JsonOption collective note print_json
        print_shares print_table progress_bar replacing require_writable""",
    "hetero.settings": """Setting check_fields checked declared located read_text suggestion""",
    "hetero.testing": """Agreement Difference agreement assert_close assert_compatible
        assert_same_bits assert_same_on_devices
        first_difference""",
    "hetero_kernels": """Integral Map Pipe argmax argmin argsort compact cumsum dot histogram
        integrate integrate_many load_map sort""",
    "hetero_kernels.channels": """BreitWigner Mixture PowerLaw Uniform mixture""",
    "hetero_kernels.random": """Stream normal2 philox stream uniform2 uniform4 words""",
    "hetero_kernels.phase_space": """Momentum Vector cross dot n_body rambo two_body volume""",
    "hetero_kernels.events": """Batch Events Particle unweight""",
    "hetero_kernels.linalg": """ONE_GROUP cholesky lu matmul matmul_space product_space
        solve_lower solve_transposed solve_upper_from_right
        subtract_product subtract_transposed_product""",
    "hetero_apps.threephoton": """Estimate Parameters Result Unweighted generate read_parameters
        event_weight unweight""",
    "hetero_apps.hydro": """BlowUpError Settings Simulation read_settings""",
    "hetero_apps.himeno": """SIZES Himeno Result""",
}


def test_hetero_exports_what_the_page_lists():
    assert sorted(ht.__all__) == sorted({name for owner, name, _ in LISTED if owner == "ht"})


def test_listed_names_exist_and_take_the_listed_parameters():
    device = ht.device("numba")
    owners = {
        "ht": ht,
        "Device": device,
        "Buffer": device.zeros(1),
        "Event": device.launch(lambda i: None, 1),
        "Partial": device.partial(lambda i: i, 1),
    }
    for owner, name, parameters in LISTED:
        found = getattr(owners[owner], name)
        if parameters:
            assert f"({', '.join(inspect.signature(found).parameters)})" == parameters, name


@pytest.mark.parametrize("name", EXPORTS)
def test_other_modules_keep_their_exports(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == sorted(EXPORTS[name].split())
    assert all(hasattr(module, export) for export in module.__all__)
