"""What the command line costs: its start, and a checkpoint in a scan of many points.

python benchmarks/commands.py [--points N] [--events N] [--repeats N]
"""

import argparse
import subprocess
import sys
import tempfile
import time

from hetero.cli import print_table


def seconds(*arguments: str) -> float:
    """The wall time of Python with these arguments, in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, check=True)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", default="1000")
    parser.add_argument("--events", nargs="+", default=["1e4", "1e6"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    pairs = {
        "--help, over importing the library": (
            ["-m", "hetero", "--help"],
            ["-c", "import hetero.api"],
        )
    }
    for events in options.events:
        scan = [
            "-m",
            "hetero",
            "threephoton",
            f"--events={events}",
            f"--scan=energy=88:94:{options.points}",
        ]
        title = f"{options.points} points of {events} events, with a checkpoint over without"
        pairs[title] = [*scan, "--checkpoint=saved"], scan
    rows = []
    for title, pair in pairs.items():
        times = [[seconds(*arguments) for arguments in pair] for _ in range(options.repeats)]
        top, bottom = map(min, zip(*times, strict=True))
        rows.append((title, f"{top:.3f}", f"{bottom:.3f}", f"{top / bottom:.2f}"))
    print_table(("", "seconds", "seconds", "ratio"), rows)


if __name__ == "__main__":
    main()
