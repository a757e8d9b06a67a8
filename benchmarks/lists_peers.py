"""One side of lists_speed.py: from its files to six metrics, in a process of its own.

python benchmarks/lists_peers.py SIDE FOLDER

It prints the figures, and the time from the first read on. Each side imports only what it needs.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

K = 10
METRICS = ("hr", "precision", "recall", "mrr", "map", "ndcg")


def reclens(*roles):
    from recsys_core import Workspace
    from recsys_core.api import evaluating, importing  # noqa: F401  as the peers load theirs first

    def measure(folder):
        workspace = Workspace(mkdtemp(dir=folder))
        workspace.import_data(**{role: folder / f"{role}.parquet" for role in roles})
        return workspace.evaluate(K, lists=False).iloc[0][list(METRICS)].to_dict()

    return measure


def rectools():
    import pandas as pd
    from rectools import metrics

    kinds = metrics.HitRate, metrics.Precision, metrics.Recall, metrics.MRR
    kinds += (
        partial(metrics.MAP, divide_by_k=False),
        partial(metrics.NDCG, divide_by_achievable=True),
    )

    def measure(folder):
        tables = (pd.read_parquet(folder / f"{n}.parquet") for n in ("recommendations", "outcomes"))
        asked = {name: kind(K) for name, kind in zip(METRICS, kinds, strict=True)}
        return metrics.calc_metrics(asked, *tables)

    return measure


def evidently():
    import pandas as pd
    from evidently import DataDefinition, Dataset, Recsys, Report, metrics

    kinds = metrics.HitRate, metrics.PrecisionTopK, metrics.RecallTopK, metrics.MRR
    kinds += metrics.MAP, metrics.NDCG
    columns = Recsys(
        user_id="case_id", target="clicked", prediction="rank", recommendations_type="rank"
    )

    def measure(folder):
        used = ["case_id", "item_id", "rank", "clicked"]
        rows = pd.read_parquet(folder / "impressions.parquet", columns=used)
        asked = {name: kind(k=K) for name, kind in zip(METRICS, kinds, strict=True)}
        data = Dataset.from_pandas(rows, DataDefinition(ranking=[columns]))
        found = Report(list(asked.values())).run(data).metric_results
        return {name: found[each.metric_id].value["value"].iloc[-1] for name, each in asked.items()}

    return measure


SIDES = {
    "recommendations": partial(reclens, "recommendations", "outcomes"),
    "impressions": partial(reclens, "impressions"),
    "RecTools": rectools,
    "Evidently": evidently,
}

if __name__ == "__main__":
    measure = SIDES[sys.argv[1]]()
    wall, processor = time.perf_counter(), time.process_time()
    figures = measure(Path(sys.argv[2]))
    times = {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - processor}
    print(json.dumps({"figures": figures, **times}))
