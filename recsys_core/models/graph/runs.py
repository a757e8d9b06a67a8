"""The user × content matrix that every model of this family starts from.

Its rows are runs of behaviour (see `TrainingData.sequences`). Its columns are content: the items,
then the other objects, then the sections of events that have neither.
"""

import numpy as np
from scipy import sparse

from recsys_core.arrays import Array
from recsys_core.cases.batch import Cases
from recsys_core.cases.describing import item_labels
from recsys_core.cases.events import Events
from recsys_core.cases.ragged import count_matrix
from recsys_core.cases.training_data import TrainingData
from recsys_core.cases.training_log import TrainingLog, latest_runs
from recsys_core.cases.vocabulary import Vocabulary
from recsys_core.errors import ModelError


def content_names(vocabulary: Vocabulary) -> list[str]:
    others = [vocabulary.terms[field] for field in ("object", "section")]
    names = [
        item_labels(vocabulary, np.arange(vocabulary.n_items)),
        *(t.names[: t.known] for t in others),
    ]
    return list(np.concatenate(names))


def content_count(vocabulary: Vocabulary) -> int:
    return sum(vocabulary.terms[field].known for field in ("item", "object", "section"))


def content_of(events: Events, rows: Array | slice = slice(None)) -> Array:
    """Each event's column, or -1 if it has none: a sentence, or something never seen."""
    vocabulary = events.vocabulary
    if content_count(vocabulary) == vocabulary.n_items:
        return np.asarray(events.item[rows])
    first_section = vocabulary.n_items + vocabulary.terms["object"].known
    objects, sections = events.object[rows], events.section[rows]
    return np.select(
        [events.any_item[rows] >= 0, objects >= 0, sections >= 0],
        [events.item[rows], vocabulary.n_items + objects, first_section + sections],
        -1,
    )


def content_matrix(cases: Cases) -> sparse.csr_array:
    """[case, content]: 1 where the history has it."""
    owners, rows = cases.history.flat()
    shape = (len(cases), content_count(cases.vocabulary))
    return count_matrix(owners, content_of(cases.events, rows), shape).sign()


def has_no_content(cases: Cases) -> Array:
    owners, rows = cases.history.flat()
    return np.asarray(np.bincount(owners, content_of(cases.events, rows) >= 0, len(cases)) == 0)


def past_runs(data: TrainingLog, latest: int, *, with_validation: bool = True) -> Cases:
    """The `latest` runs that have any content, oldest first."""

    def runs_of(part: TrainingData) -> Cases:
        runs = part.sequences
        if not with_validation and part.vocabulary.task.traits.predicts_purchases:
            runs = runs.take(~part.is_validation)
        elif not with_validation:
            runs = runs.where(~part.is_validation_event)
        return runs.take(~has_no_content(runs))

    if not len(runs := latest_runs(data, latest, runs_of)):
        raise ModelError("The training period has no example for it to learn from.")
    return runs


def chosen_items(runs: Cases) -> sparse.csr_array:
    """[run, item]: what a run votes for. Views count, unless the task is to predict a purchase."""
    traits = runs.vocabulary.task.traits
    if traits.predicts_purchases or not traits.is_chronological:
        runs = runs.where(runs.events.bought)
    return runs.item_counts().sign()


def runs_are_people(vocabulary: Vocabulary) -> bool:
    return vocabulary.task.traits.history == "person"


def run_by_person(runs: Cases) -> Array:
    """Each person's row among `runs`, or -1. The last entry stands for everyone else."""
    if not runs_are_people(runs.vocabulary):
        return np.array([-1])
    rows = np.full(runs.person.max() + 2, -1)
    rows[runs.person] = np.arange(len(runs))
    return rows


def own_runs(by_person: Array, people: Array) -> Array:
    """The rows that hold these people's stored pasts. A case's history takes their place."""
    return np.asarray(by_person[np.minimum(people, len(by_person) - 1)])
