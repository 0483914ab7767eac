"""Meeting hetero as outsiders do: from another process, and from another distribution."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest

import hetero as ht


def python(*arguments, path=(), launcher=(), cwd=None, **environment):
    """Run Python to its end, with the folders in `path` importable."""
    folders = filter(None, [*map(str, path), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders)} | environment
    command = [*launcher, sys.executable, *arguments]
    return subprocess.run(
        command, env=environment, cwd=cwd, capture_output=True, encoding="utf-8", timeout=900
    )


def install(folder, module, source, backends):
    """Lay out in `folder` a distribution of one module, with `backends`: name → class name."""
    (folder / f"{module}.py").write_text(dedent(source), encoding="utf-8")
    metadata = folder / f"{module}-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
    entries = [f"{name} = {module}:{target}\n" for name, target in backends.items()]
    (metadata / "entry_points.txt").write_text("".join(["[hetero.backends]\n", *entries]))


def missing(reason):
    """Skip a test for want of something that CI must have."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def required_device(spec):
    """Only a GPU may be missing in CI."""
    try:
        return ht.device(spec)
    except ht.DeviceUnavailableError as error:
        if spec in ("cuda", "opencl:gpu"):
            pytest.skip(f"needs a GPU: {error}")
        return missing(str(error))
