"""`fastcs run` with its report ÷ without, on all cores: python -m bench.speed.report_speed"""

import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

from bench.speed.timing import machine

STUDIES = {"The demo": [], "Zhu's study": ["experiments/zhu2007.toml"]}
ROUNDS = 5


def seconds(*arguments):
    with TemporaryDirectory() as out:
        command, start = [sys.executable, "-m", "fastcs", "run", "--out", out], time.perf_counter()
        subprocess.run([*command, *arguments], check=True, capture_output=True)
        return time.perf_counter() - start


def main():
    print(machine())
    seconds()  # compiles
    for name, study in STUDIES.items():
        pairs = [(seconds(*study), seconds(*study, "--no-report")) for _ in range(ROUNDS)]
        whole, bare = map(median, zip(*pairs, strict=True))
        print(f"{name:12} {whole:.1f} s ÷ {bare:.1f} s = {whole / bare:.2f} (medians of {ROUNDS})")


if __name__ == "__main__":
    main()
