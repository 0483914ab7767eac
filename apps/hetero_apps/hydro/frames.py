"""VTK frames for ParaView: `Hydro.pvd` lists the files in `Dep/` with their times.

Those files make a *series*. A run that finds another's there starts its own, `Hydro-2.pvd`, and a
resumed run goes on with the series whose index has its mark.
"""

import hashlib
import xml.etree.ElementTree as ET
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from hetero import InputError
from hetero.cli import Files, note, require_writable
from hetero_apps.hydro.simulation import Simulation


class Frames:
    """The frames that a run's settings ask for."""

    def __init__(self, simulation: Simulation, folder: Path, files: Files) -> None:
        self._simulation, self._files = simulation, files
        self._index, self._mark = folder / "Hydro.pvd", ""
        self._listed: list[int] = []
        self._is_broken = False
        self.times: list[float] = []
        """Of the frames so far, whether or not they are in this series."""

    def choose_series(self, checkpoint: Path | None, is_resumed: bool) -> None:
        """Call it once `times` has those of the saved run, if there is one."""
        if not (self.wanted and self._files.leads):
            return
        folder, simulation = self._index.parent, self._simulation
        try:
            (folder / "Dep").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Can't make {error.filename}: {error.strerror}. Give --frames another folder."
            ) from None
        endless = replace(simulation.settings, tend=None, nstepmax=0)
        run = endless, simulation.grid.device.fast, checkpoint and checkpoint.name
        self._mark = hashlib.sha256(repr(run).encode()).hexdigest()[:16]

        indices = sorted(folder.glob("Hydro*.pvd"), key=lambda x: (len(x.name), x.name))
        if not is_resumed:  # a run that could not save may have left an index, and no frame
            indices = [index for index in indices if checkpoint and self._has_no_frames(index)]
        if own := [index for index in indices if self._is_own(index, is_resumed)]:
            self._index = own[-1]
            numbers = range(1, len(self.times) + 1)
            self._listed = [number for number in numbers if _frame(own[-1], number).exists()]
        else:
            usual, self._index = self._index, self._files.reserve(self._index, self._has_no_frames)
            if self._index != usual:
                note(f"{usual} or its frames are another run's, so this one's is {self._index}.")
        for path in self._index, _frame(self._index, len(self.times) + 1):
            require_writable(path)
        self._is_broken = not self._files.write(self._index, self._write_index)

    def due(self) -> bool:
        settings, clock = self._simulation.settings, self._simulation.clock
        if not self.wanted or self.times[-1:] == [clock.time]:
            return False
        if settings.dtoutput:
            return clock.time >= len(self.times) * settings.dtoutput
        return clock.steps % settings.noutput == 0

    def write(self) -> None:
        """Add a frame. After one has failed, the run goes on without."""
        self.times.append(self._simulation.clock.time)
        if (fields := self._simulation.fields()) is None or self._is_broken:
            return
        number, dx = len(self.times), self._simulation.settings.dx
        self._is_broken = True
        if self._files.write(_frame(self._index, number), lambda to: _write_image(to, fields, dx)):
            self._listed.append(number)
            self._is_broken = not self._files.write(self._index, self._write_index)

    @property
    def wanted(self) -> bool:
        return bool(self._simulation.settings.dtoutput or self._simulation.settings.noutput)

    def _is_own(self, index: Path, is_resumed: bool) -> bool:
        with suppress(OSError, ValueError, KeyError, ET.ParseError):
            if not index.stat().st_size:  # a run was killed as it took the name
                return is_resumed and not self.times and self._has_no_frames(index)
            root = ET.parse(index).getroot()
            if "run" in root.attrib:
                return root.attrib["run"] == self._mark
            # Release 0.1.0 left no mark, but two runs seldom share a frame's time after the first.
            times = [float(entry.attrib["timestep"]) for entry in root.iter("DataSet")]
            return len(self.times) > 1 and times[: len(self.times)] == self.times
        return False

    def _has_no_frames(self, index: Path) -> bool:
        folder, pattern = (index.parent / "Dep").resolve(), f"{index.stem}_*.vti"
        named = [path for path in self._files.named if path.parent == folder]
        return not any(folder.glob(pattern)) and not any(path.match(pattern) for path in named)

    def _write_index(self, path: Path) -> None:
        root = ET.Element("VTKFile", type="Collection", version="0.1", run=self._mark)
        collection = ET.SubElement(root, "Collection")
        for number in self._listed:
            file = _frame(self._index, number).relative_to(self._index.parent).as_posix()
            time = repr(float(self.times[number - 1]))
            ET.SubElement(collection, "DataSet", timestep=time, part="0", file=file)
        ET.indent(root)
        path.write_bytes(ET.tostring(root, "utf-8", xml_declaration=True) + b"\n")


def _frame(index: Path, number: int) -> Path:
    return index.parent / "Dep" / f"{index.stem}_{number:04}.vti"


def _write_image(path: Path, fields: Mapping[str, NDArray[Any]], dx: float) -> None:
    from pyevtk.vtk import VtkFile, VtkImageData

    ny, nx = fields["density"].shape
    extent = {"start": (0, 0, 0), "end": (nx, ny, 0)}
    image = VtkFile(str(path.with_suffix("")), VtkImageData)
    with image.xml.stream:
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
