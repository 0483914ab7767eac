"""VTK frames for ParaView: `Hydro.pvd` lists the files in `Dep/` with their times."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from pyevtk.vtk import VtkFile, VtkGroup, VtkImageData

from hetero.errors import InputError
from hetero.host.files import replacing, require_writable
from hetero_apps.hydro.simulation import Simulation


class Frames:
    """The frames that a run's settings ask for."""

    def __init__(self, simulation: Simulation, folder: Path) -> None:
        self._simulation, self._folder = simulation, folder.resolve()
        self.times: list[float] = []
        """Of the frames so far."""

    @property
    def wanted(self) -> bool:
        return bool(self._simulation.settings.dtoutput or self._simulation.settings.noutput)

    def prepare_folder(self) -> None:
        try:
            self._path(1).parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Can't make {error.filename}: {error.strerror}. Give --frames another folder."
            ) from None
        require_writable(self._path(1))
        require_writable(self._folder / "Hydro.pvd")

    def due(self) -> bool:
        settings, clock = self._simulation.settings, self._simulation.clock
        if not self.wanted or self.times[-1:] == [clock.time]:
            return False
        if settings.dtoutput:
            return clock.time >= len(self.times) * settings.dtoutput
        return clock.steps % settings.noutput == 0

    def write(self) -> None:
        self.times.append(self._simulation.clock.time)
        if (fields := self._simulation.fields()) is None:
            return
        with replacing(self._path(len(self.times))) as scratch:
            _write_image(scratch, fields, self._simulation.settings.dx)
        with replacing(self._folder / "Hydro.pvd") as scratch:
            index = VtkGroup(str(scratch.with_suffix("")))
            for number, time in enumerate(self.times, 1):
                index.addFile(str(self._path(number)), time)
            index.save()

    def _path(self, number: int) -> Path:
        return self._folder / "Dep" / f"Hydro_{number:04}.vti"


def _write_image(path: Path, fields: Mapping[str, NDArray[Any]], dx: float) -> None:
    ny, nx = fields["density"].shape
    extent = {"start": (0, 0, 0), "end": (nx, ny, 0)}
    image = VtkFile(str(path.with_suffix("")), VtkImageData)
    image.openGrid(**extent, origin=(0.0, 0.0, 0.0), spacing=(dx, dx, dx))
    image.openPiece(**extent)
    image.openData("Cell", scalars="density")
    for name, values in fields.items():
        image.addData(name, values.ravel())
    image.closeData("Cell")
    image.closePiece()
    image.closeGrid()
    for values in fields.values():
        # The library's own `appendData` would first make a Python float of every cell.
        image.appendHeader(values.dtype.name, values.size, 1)
        image.xml.stream.write(values.data)
    image.save()
