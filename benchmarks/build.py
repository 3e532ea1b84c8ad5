"""Time a cold build of the last commit, against that of another.

    python -m benchmarks.build BASELINE_COMMIT

Each is built in a fresh clone, with this environment's packages.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import best_time

ROOT = Path(__file__).parent.parent
BUILD = [str(Path(sys.executable).with_name("jupyter-book")), "build", ".", "-W", "-q"]


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()


def cold_build(commit: str) -> float:
    with tempfile.TemporaryDirectory() as clone:
        git("clone", "--quiet", "--no-checkout", ".", clone)
        git("-C", clone, "checkout", "--quiet", commit)
        environment = {**os.environ, "PYTHONPATH": clone}  # that commit's own library
        build = partial(subprocess.check_output, BUILD, cwd=clone, env=environment)
        return best_time(build, repeats=1)


def main(baseline: str) -> None:
    times = []
    for commit in git("rev-parse", "HEAD", f"{baseline}^{{commit}}").split():
        times.append(cold_build(commit))
        print(f"{commit[:7]}: {times[-1] / 60:.1f} min", flush=True)
    print(f"ratio {times[0] / times[1]:.2f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
