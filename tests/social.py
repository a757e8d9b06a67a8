"""A small social network with a planted truth, for the held-out task and the graph models."""

import numpy as np
import pandas as pd

COLUMNS = ["source_type", "source_id", "relation", "target_type", "target_id"]


def network(users=150, subjects=6, seed=0):
    """Edges, and a held-out course for every user.

    A user follows courses and users of their own subject, and browses courses at random.
    """
    rng = np.random.default_rng(seed)
    edges, test = [], []
    for number in range(users):
        user, subject = f"u{number}", number % subjects
        own = [f"c{subject * 8 + at}" for at in rng.permutation(8)[:5]]
        test.append((user, own.pop()))
        edges += [("user", user, "follows", "course", course) for course in own]
        strange = [at for at in rng.permutation(subjects * 8) if at // 8 != subject][:8]
        edges += [("user", user, "browses", "course", f"c{at}") for at in strange]
        edges.append(("user", user, "knows", "user", f"u{(number + subjects) % users}"))
        edges.append(("user", user, "likes", "post", f"p{rng.integers(20)}"))
    edges += [("post", f"p{at}", "is about", "course", f"c{at}") for at in range(20)]
    edges += [("club", "chess", "invites", "user", f"u{at}") for at in range(0, users, 10)]
    return pd.DataFrame(edges, columns=COLUMNS), pd.DataFrame(test, columns=["user_id", "item_id"])


def import_network(workspace):
    edges, test = network()
    workspace.import_data(edges=edges, test=test, goal="follows")
