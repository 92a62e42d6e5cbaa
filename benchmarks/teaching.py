"""Time what a teacher runs in front of a class: python benchmarks/teaching.py"""

import subprocess
import sys

from timing import duration, header, race, row

from masvm.simulate import compare, optimality, probit

QUIET = {"n_jobs": 1, "progress": False}
DEMO = "import masvm; demo = masvm.simulate.optimality(); print(demo.summary()); demo.plot()"

JOBS = {
    "The default demo in a new process, with imports, summary and plot": lambda: subprocess.run(
        [sys.executable, "-c", DEMO], check=True, capture_output=True
    ),
    "`optimality()`": lambda: optimality(**QUIET),
    "`optimality` with p = 2n and K = sqrt(n)": lambda: optimality(
        lambda n: probit(2 * n), n=[100, 200, 400, 800], **QUIET
    ),
    "`compare(probit(400), n=100)`: 7 methods, 100 samples": lambda: compare(
        probit(400), n=100, **QUIET
    ),
}

header("Job", "Time")
for name, job in JOBS.items():
    row(name, duration(*race(job)))
