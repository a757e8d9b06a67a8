"""A pretrained sentence model, run through ONNX Runtime."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from recsys_core.cases.ragged import Array
from recsys_core.errors import ModelError

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
from tokenizers import Padding, Tokenizer, Truncation

Report = Callable[[float, str], None]
MOST_TOKENS = 256
SENTENCES_AT_ONCE = 64
_FIX = (
    "Connect once to download it, or name a folder with tokenizer.json and model.onnx, or your "
    "own vectors: `reclens calls WS --sentence-model FOLDER` or `--vectors FILE`. Then train again."
)


class SentenceEncoder:
    def __init__(self, source: str, report: Report) -> None:
        """`source` is a folder, or a model's name on the Hugging Face Hub."""
        tokenizer, network = _files(source, report)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
        onnxruntime.disable_telemetry_events()
        try:
            self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        except Exception as error:  # neither library has a class of its own for a bad file
            raise ModelError(f"The sentence model {source} cannot be read: {error}") from error

    def encode(self, sentences: Sequence[str], report: Report = lambda share, text: None) -> Array:
        """[sentence, dimension]: the mean of each one's token states, at unit length."""
        order = np.argsort([len(each) for each in sentences], kind="stable")
        batches = []
        for at in range(0, len(order), SENTENCES_AT_ONCE):
            report(at / len(order), f"embedding text, {at:,} of {len(order):,}")
            batches.append(self._batch([sentences[i] for i in order[at : at + SENTENCES_AT_ONCE]]))
        vectors = np.concatenate(batches)[np.argsort(order)]
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)

    def _batch(self, sentences: list[str]) -> Array:
        encoded = self._tokenizer.encode_batch(
            sentences, padding=Padding(), truncation=Truncation(max_length=MOST_TOKENS)
        )
        mask = np.array([each.attention_mask for each in encoded], np.int64)
        given = {
            "input_ids": np.array([each.ids for each in encoded], np.int64),
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(mask),
        }
        wanted = {each.name: given.get(each.name) for each in self._session.get_inputs()}
        if strange := sorted(wanted.keys() - given.keys()):
            raise ModelError(f"That is no sentence model: it asks for {', '.join(strange[:3])}.")
        states = self._session.run(None, wanted)[0]
        return np.asarray(states if states.ndim == 2 else (states * mask[..., None]).sum(axis=1))


def _files(source: str, report: Report) -> tuple[Path, Path]:
    if not Path(source).is_absolute():
        return _fetch(source, "tokenizer.json", report), _fetch(source, "onnx/model.onnx", report)
    folder = Path(source)
    networks = [folder / "model.onnx", folder / "onnx" / "model.onnx"]
    network = next((file for file in networks if file.is_file()), None)
    if network is None or not (folder / "tokenizer.json").is_file():
        raise ModelError(f"The sentence model in {folder} needs tokenizer.json and model.onnx.")
    return folder / "tokenizer.json", network


def _fetch(name: str, file: str, report: Report) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        if isinstance(stored := try_to_load_from_cache(name, file), str):
            return Path(stored)
        report(0, f"downloading the sentence model {name}")
        return Path(hf_hub_download(name, file))
    except Exception as error:  # the causes range from a misspelt name to a proxy's refusal
        raise ModelError(
            f"The sentence model {name} could not be downloaded ({type(error).__name__} for "
            f"{file}). {_FIX}"
        ) from error
