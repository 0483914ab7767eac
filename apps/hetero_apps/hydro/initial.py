"""The test cases: the gas at t = 0."""

import hetero as ht
from hetero.language.types import Array, Index, Integer, Real
from hetero_apps.hydro.gas import GAMMA

CENTRE, CORNER, PLANE, SOD = range(4)
"""The first three are blasts in a cold gas, and any negative case is that gas alone."""

_COLD = 1e-5


@ht.kernel
def set_up(
    index: Index, origin: Index, shape: Index, testcase: Integer, dx: Real, state: Array
) -> None:
    """Write the density and the energy into a state of zeros."""
    y, x = index[0] + origin[0], index[1] + origin[1]
    ny, nx = shape
    hot = (
        (testcase == CENTRE and x == nx // 2 and y == ny // 2)
        or (testcase == CORNER and x == 0 and y == 0)
        or (testcase == PLANE and x == 0)
    )
    density, energy = 1.0, (1 / dx / dx if hot else _COLD)
    if testcase == SOD:
        density, pressure = (1.0, 1.0) if x < nx // 2 else (0.125, 0.1)
        energy = pressure / (GAMMA - 1)
    state[0][index], state[3][index] = density, energy
