"""RecBole's side of training_speed.py. It runs in the peers' environment."""

import json
import os
import sys
import time

from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.trainer import Trainer
from recbole.utils import get_model, init_seed

folder, name, goal, most_seconds = sys.argv[1], sys.argv[2], *map(float, sys.argv[3:5])
sys.argv[1:] = []  # RecBole reads the command line too
os.chdir(folder)  # and writes logs where it runs
sizes = {"embedding_size": 64, "hidden_size": 64, "inner_size": 64, "n_heads": 1, "n_layers": 2}
dropouts = dict.fromkeys(["dropout_prob", "hidden_dropout_prob", "attn_dropout_prob"], 0.3)
config = Config(
    model=name,
    dataset="sessions",
    config_dict={
        **sizes,
        **dropouts,
        "learning_rate": 0.003,
        "data_path": folder,
        "USER_ID_FIELD": "session_id",
        "load_col": None,
        "benchmark_filename": ["train", "valid", "test"],
        "alias_of_item_id": ["item_id_list"],
        "MAX_ITEM_LIST_LENGTH": 20,
        "train_neg_sample_args": None,
        "metrics": ["Hit"],
        "topk": [20],
        "valid_metric": "Hit@20",
        "use_gpu": False,
    },
)
init_seed(0, True)
train, _, test = data_preparation(config, create_dataset(config))
trainer = Trainer(config, get_model(name)(config, train.dataset))
result = {"seconds": 0.0, "epochs": 0, "hr": 0.0}
while result["hr"] < goal and result["seconds"] < most_seconds:
    started = time.perf_counter()
    trainer._train_epoch(train, result["epochs"])
    result["seconds"] += time.perf_counter() - started
    result["epochs"] += 1
    result["hr"] = trainer.evaluate(test, load_best_model=False)["hit@20"]
print(json.dumps(result))
