"""Compare the exact solvers with independent solvers on generated problems.

python benchmarks/stress.py [FITS [FIRST_SEED]]

docs/code.md shows how to run it under the sanitizers.
"""

import itertools
import sys
import traceback
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from helpers import generated, oracle


def main(wanted=100_000, first_seed=1000):
    counts = Counter()
    penalised = [generated.check_sparse_path, generated.check_ridge]
    checks = [
        *itertools.product(generated.KINDS, [generated.check_fit, generated.check_path]),
        *itertools.product(generated.PENALISED_KINDS, penalised),
    ]
    weights = [(kind, generated.check_weights) for kind in generated.KINDS]
    for seed in itertools.count(first_seed):
        # Now and then, enough rows for subsamples and bands.
        shape = (2500, 1 + seed % 7) if seed % 50 == 0 else ()
        for kind, check in checks if shape else checks + weights:
            try:
                counts["agreed"] += check(kind, seed, *shape)
            except oracle.NoAnswer:
                counts["oracle gave up"] += 1
            except Exception:
                counts["failed"] += 1
                print(f"{check.__name__}{(kind, seed, *shape)}", traceback.format_exc(), flush=True)
        if counts["agreed"] >= wanted:
            print(dict(counts))
            return counts["failed"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
