"""The command-line options that the applications share."""

from typing import Annotated

import typer

__all__ = ["DeviceOption", "FastOption", "JsonOption"]

DeviceOption = Annotated[
    str | None,
    typer.Option(
        "--device",
        metavar="SPEC",
        help="Where to run, such as numba, opencl:gpu or cuda:0,numba. See `hetero devices`.",
    ),
]
FastOption = Annotated[
    bool,
    typer.Option("--fast", help="Give up identical bits and bounds checks for speed."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
