"""What the commands that plug into `hetero` share."""

from hetero.cli.console import note, print_json, print_shares, print_table, progress_bar
from hetero.cli.files import Files
from hetero.cli.launchers import collective
from hetero.cli.options import DeviceOption, FastOption, JsonOption
from hetero.host.files import replacing, require_writable

__all__ = [
    "DeviceOption",
    "FastOption",
    "Files",
    "JsonOption",
    "collective",
    "note",
    "print_json",
    "print_shares",
    "print_table",
    "progress_bar",
    "replacing",
    "require_writable",
]
