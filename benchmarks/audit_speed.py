"""An audit with intervals against Fairlearn's `MetricFrame` with 200 resamples.

    python benchmarks/audit_speed.py [--cases 100000] [--models 1] [--resamples 200]

The lists are simulated. Both sides give HR@10 with intervals by age, gender and income. reclens
starts from a closed workspace and also tests gaps; Fairlearn is handed each case's hit and groups
in memory. `--resamples 0` leaves Fairlearn out, to time reclens on large data.
"""

import argparse
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from audit_simulation import Scenario, logged_tables
from fairlearn.metrics import MetricFrame, mean_prediction
from measuring import markdown, seconds_of

from recsys_core import Workspace

REPEATS = 5


def fairlearn_values(cases, resamples):
    frames = [
        MetricFrame(
            metrics=mean_prediction,
            y_true=cases["hit"],
            y_pred=cases["hit"],
            sensitive_features=cases[name],
            n_boot=resamples,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        )
        for name in ("age", "gender", "income")
    ]
    assert all(len(frame.by_group_ci) == 2 for frame in frames)
    return np.concatenate([frame.by_group for frame in frames])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--models", type=int, default=1)
    parser.add_argument("--resamples", type=int, default=200)
    arguments = parser.parse_args()
    people, groupings, hits = Scenario(users=arguments.cases // 3).draw(np.random.default_rng(0))
    tables, cases = logged_tables(people, groupings, hits, arguments.cases)
    lists = tables["recommendations"]
    tables["recommendations"] = pd.concat(
        lists.assign(model=f"m{at}") for at in range(arguments.models)
    )
    with TemporaryDirectory() as folder:
        Workspace(folder).import_data(**tables)

        def cold(action):
            return median(seconds_of(lambda: action(Workspace(folder))) for _ in range(REPEATS))

        seconds = {
            "reclens: groups": cold(lambda w: w.audit("m0", slices=False)),
            "reclens: groups and the slice search": cold(lambda w: w.audit("m0")),
        }
        if arguments.models > 1:
            name = f"reclens: groups of {arguments.models} models"
            seconds[name] = seconds_of(lambda: Workspace(folder).audit(slices=False))
        ours = Workspace(folder).audit("m0").groups["value"]
    rows = [(name, f"{taken:.3f}", "") for name, taken in seconds.items()]
    if arguments.resamples:
        theirs = []
        peer = seconds_of(lambda: theirs.extend(fairlearn_values(cases, arguments.resamples)))
        np.testing.assert_allclose(ours, theirs)
        rows = [(name, f"{taken:.3f}", f"{peer / taken:,.0f}×") for name, taken in seconds.items()]
        rows.insert(0, (f"Fairlearn, {arguments.resamples} resamples", f"{peer:.1f}", ""))
    print(f"{len(cases):,} cases of {cases['user_id'].nunique():,} users.\n")
    print(markdown(["audit", "seconds", "faster by"], rows))


if __name__ == "__main__":
    main()
