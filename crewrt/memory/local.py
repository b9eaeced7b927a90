"""A small embedding model that runs in this process, on ONNX Runtime."""

import json
import os
import threading
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer, Truncation

MAX_TOKENS = 256
WEIGHTS, TOKENIZER, POOLING = "onnx/model.onnx", "tokenizer.json", "1_Pooling/config.json"

_loading = threading.Lock()
_models: dict[str, "_Model"] = {}


def embed(model: str, texts: list[str]) -> list[list[float]]:
    """Vectors from `model`, a folder or a name on the Hugging Face Hub. This blocks."""
    with _loading:
        if model not in _models:
            _models[model] = _Model(_folder(model))
    return [_models[model].embed(text) for text in texts]


def _folder(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    files = [WEIGHTS, TOKENIZER, POOLING]
    try:
        cached = Path(snapshot_download(model, allow_patterns=files, local_files_only=True))
        if (cached / WEIGHTS).exists() and (cached / TOKENIZER).exists():
            return cached
    except FileNotFoundError:
        pass
    return Path(snapshot_download(model, allow_patterns=files))


class _Model:
    def __init__(self, folder: Path) -> None:
        if absent := [name for name in (WEIGHTS, TOKENIZER) if not (folder / name).exists()]:
            raise FileNotFoundError(f"it has no {' or '.join(absent)}. Name a model in ONNX form")
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it reports to its makers unless told before it loads
        import onnxruntime  # type: ignore[import-untyped]

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # requests run side by side, and no thread pool has to survive a fork
        self.session = onnxruntime.InferenceSession(folder / WEIGHTS, options, providers=["CPUExecutionProvider"])
        self.inputs = [wanted.name for wanted in self.session.get_inputs()]
        self.tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)).compile()
        pooling = json.loads((folder / POOLING).read_bytes()) if (folder / POOLING).exists() else {}
        self.first_token = bool(pooling.get("pooling_mode_cls_token"))

    def embed(self, text: str) -> list[float]:
        # One at a time: on a CPU, padding a batch costs more than batching saves.
        tokens = self.tokenizer.encode(text, padding=None, truncation=Truncation(max_length=MAX_TOKENS))
        feed = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        states = self.session.run(None, {name: np.array([feed[name]], np.int64) for name in self.inputs})[0][0]
        return (states[0] if self.first_token else states.mean(axis=0)).tolist()  # type: ignore[no-any-return]
