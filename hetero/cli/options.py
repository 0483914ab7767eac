"""The options that most commands share, as annotations for their parameters."""

from typing import Annotated

import typer

DeviceOption = Annotated[
    str | None,
    typer.Option(
        "--device",
        metavar="SPEC",
        help="Where to run, such as numba, opencl:gpu or cuda:0,numba. See `hetero devices`.",
    ),
]
"""The annotation for `--device`. Give the parameter the default None."""
FastOption = Annotated[
    bool | None,
    typer.Option("--fast/--no-fast", help="Give up identical bits and bounds checks for speed."),
]
"""The annotation for `--fast` and `--no-fast`. Give the parameter the default None."""
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
"""The annotation for `--json`."""
