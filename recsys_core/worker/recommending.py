"""Jobs that score a case live."""

import pandas as pd

from recsys_core.cases.lookup import Who, load_case
from recsys_core.training.host import Host
from recsys_core.training.outcomes import outcomes_of


def live_list(host: Host, who: Who, model: str, k: int) -> pd.DataFrame:
    """Columns `rank`, `item` (a code), `score` and `fallback`."""
    (outcomes,) = outcomes_of(host.model(model), load_case(host.reader, who), k)
    return outcomes.lists.drop(columns="case_no").assign(fallback=outcomes.served["fallback"][0])
