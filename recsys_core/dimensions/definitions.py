"""The dimensions that need no column of their own.

An entry here reaches the command line, the pages and the reports. Its query may use `{known}`,
the `person` and `item` of each event that a model can have learned from, and `{requests}`, the
`period` of the logged requests.
"""

from recsys_core.dimensions.dimension import Dimension
from recsys_core.store.tables import SHOWN

MODALITY = "modality"
POPULARITY_LEVELS = ("popular", "middling", "rare")
# Popular items have the first third of the events, and rare ones the last.
ITEM_POPULARITY = """
    SELECT item, coalesce(n, 0) AS events,
           CASE WHEN ahead < 1 / 3 THEN 'popular' WHEN ahead < 2 / 3 THEN 'middling'
                ELSE 'rare' END AS value
    FROM catalogue LEFT JOIN (
        SELECT item, n, 1 - sum(n) OVER (ORDER BY n) / sum(n) OVER () AS ahead
        FROM (SELECT item, count(*) AS n FROM {known} WHERE item >= 0 GROUP BY item))
    USING (item)"""

_ALL = (
    Dimension(
        name=MODALITY,
        of="case",
        query="SELECT case_no, modality AS value FROM cases",
        levels=("both", "calls only", "web only"),
        needs="calls",
        is_default=True,
    ),
    Dimension(
        name="history_length",
        of="case",
        query="SELECT case_no, stop - start AS value FROM cases",
        who="with a history of length {}",
        needs="histories",
        is_number=True,
        is_whole=True,
        edges=(1, 2, 5, 10, 20, 50),
    ),
    Dimension(
        name="new_user",
        of="case",
        # The last condition spares the search of the log where every case is a request.
        query=f"""SELECT case_no, if(CASE WHEN period = {{requests}}
                      THEN stop > start OR case_no NOT IN (
                        SELECT min(case_no) FROM cases WHERE period = {{requests}} GROUP BY person)
                      ELSE person IN (SELECT DISTINCT person FROM {{known}}
                                      WHERE {{requests}} = {SHOWN})
                      END, 'returning', 'new') AS value FROM cases""",
        levels=("new", "returning"),
        who="who are {}",
        needs="users",
    ),
    Dimension(
        name="repeat",
        of="target",
        # A model can only repeat what its case's history shows, whatever was chosen before.
        query="""SELECT case_no, item, if(EXISTS (
                     FROM log WHERE log.person = cases.person AND log.item = targets.item
                      AND event >= start AND event < stop), 'in the history', 'new') AS value
                 FROM targets JOIN cases USING (case_no)""",
        levels=("in the history", "new"),
        in_ranks="if(in_history, 0, 1)",
        needs="histories",
    ),
    Dimension(
        name="target_popularity",
        of="target",
        query=f"""SELECT case_no, item, items.value
                  FROM targets JOIN ({ITEM_POPULARITY}) items USING (item)""",
        levels=POPULARITY_LEVELS,
        who="whose choice is {}",
    ),
    Dimension(
        name="new_item",
        of="target",
        query="""SELECT case_no, item,
                        if(item IN (SELECT DISTINCT item FROM {known}), 'known', 'new') AS value
                 FROM targets""",
        levels=("known", "new"),
        who="whose choice is {} to the models",
        needs="training",
    ),
    Dimension(
        name="week",
        of="period",
        query="""SELECT case_no, date_trunc('week', local_time(time))::DATE AS value FROM cases""",
        who="in the week of {}",
        needs="times",
    ),
    Dimension(
        name="month",
        of="period",
        query="""SELECT case_no, date_trunc('month', local_time(time))::DATE AS value FROM cases""",
        who="in the month from {}",
        needs="times",
    ),
)
BUILT_IN = {dimension.name: dimension for dimension in _ALL}
