"""The CEA Hydro benchmark: the 2D Euler equations by a Godunov method."""

from hetero_apps.hydro.namelist import read_settings
from hetero_apps.hydro.settings import Settings
from hetero_apps.hydro.simulation import BlowUpError, Simulation

__all__ = ["BlowUpError", "Settings", "Simulation", "read_settings"]
