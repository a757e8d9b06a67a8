"""A log in which only a call tells the need, and the test period puts it in new words."""

import numpy as np
import pandas as pd

from tests.planted import START

TEST_FROM = 480
ITEMS = {
    "pet": "Pet insurance",
    "boat": "Boat insurance",
    "dental": "Dental cover",
    "bicycle": "Bicycle cover",
}
TRAINING_WORDS = {
    "pet": ("dog", "cat", "rabbit", "hamster", "pet"),
    "boat": ("ship", "canoe", "ferry", "sail", "boat"),
    "dental": ("tooth", "molar", "braces", "gums", "dental work"),
    "bicycle": ("tandem", "pedal", "unicycle", "saddle", "bicycle"),
}
TEST_WORDS = {
    "pet": ("puppy", "kitten"),
    "boat": ("yacht", "sailboat"),
    "dental": ("dentist", "teeth"),
    "bicycle": ("bike", "cycling"),
}
TRAINING_FRAMES = ("I am ringing about my {}.", "There is a problem with the {}.", "My {} is new.")
TEST_FRAMES = ("We worry over our {}.", "It concerns her {}.")
PAGES = ("Invoices", "Messages", "Consents", "Opening hours")


def need_events(cases=600, seed=0):
    """A purchase for each user. A third only browse, a third only call, and a third do both."""
    rng = np.random.default_rng(seed)
    rows = []
    for case in range(cases):
        item, day = rng.choice(list(ITEMS)), START + pd.Timedelta(days=case)
        is_test = case >= TEST_FROM
        words = (TEST_WORDS if is_test else TRAINING_WORDS)[item]
        need = rng.choice(TEST_FRAMES if is_test else TRAINING_FRAMES).format(rng.choice(words))
        visits = []
        if case % 3 != 1:
            pages = rng.choice(PAGES, 2)
            visits += [{"session_id": f"w{case}", "action": "view", "object": p} for p in pages]
        if case % 3 != 0:
            call = {"session_id": f"c{case}", "action": "say", "channel": "call"}
            visits += [call | {"text": text} for text in ("Good morning.", need)]
        for step, event in enumerate([*visits, {"action": "purchase", "item_id": item}]):
            rows.append({"user_id": f"u{case}", "time": day + pd.Timedelta(minutes=step), **event})
    return pd.DataFrame(rows)


def import_needs(workspace, events=None):
    workspace.import_data(
        events=need_events() if events is None else events,
        items=pd.DataFrame({"item_id": list(ITEMS), "name": list(ITEMS.values())}),
        task="next-purchase",
        test_from=START + pd.Timedelta(days=TEST_FROM),
        task_gap_days=10,
    )
    return workspace


def own_vectors(sentences):
    """A vector that says which item a sentence is about, as a perfect sentence model would."""
    words = {item: TRAINING_WORDS[item] + TEST_WORDS[item] for item in ITEMS}
    marks = {
        f"v{at}": [float(any(f" {word}" in text for word in words[item])) for text in sentences]
        for at, item in enumerate(ITEMS)
    }
    return pd.DataFrame({"text": list(sentences), **marks})
