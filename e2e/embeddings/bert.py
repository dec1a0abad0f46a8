"""BERT in NumPy, for models that come as safetensors alone. It spares CI a download of PyTorch."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

# Only this suite installs them, so the type checker does not see them.
np, hub, tokenizers = map(import_module, ["numpy", "huggingface_hub", "tokenizers"])

FILES = ("config.json", "model.safetensors", "tokenizer.json")


class Bert:
    def __init__(self, model: str, cache: str | None) -> None:
        config, weights, vocabulary = (
            hub.hf_hub_download(model, name, cache_dir=cache, token=False) for name in FILES
        )
        self._config = json.loads(Path(config).read_text())
        self._weights = _tensors(weights)
        self.tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()

    def states(self, ids: list[int], segments: list[int]) -> Any:
        """The last layer's vector for each token."""
        rows = {"word": ids, "token_type": segments, "position": list(range(len(ids)))}
        x = sum(self._weights[f"embeddings.{it}_embeddings.weight"][rows[it]] for it in rows)
        x = self._normed("embeddings", x)
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._attention(f"{layer}.attention.self", x)
            x = self._added(f"{layer}.attention.output", attended, x)
            widened = _gelu(self.dense(f"{layer}.intermediate.dense", x))
            x = self._added(f"{layer}.output", widened, x)
        return x

    def dense(self, name: str, x: Any) -> Any:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _attention(self, name: str, x: Any) -> Any:
        by_head = (len(x), self._config["num_attention_heads"], -1)
        query, key, value = (
            self.dense(f"{name}.{part}", x).reshape(by_head).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = (query * query.shape[-1] ** -0.5) @ key.swapaxes(1, 2)
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed = shares @ value / shares.sum(axis=-1, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(x.shape)

    def _added(self, name: str, x: Any, residual: Any) -> Any:
        return self._normed(name, self.dense(f"{name}.dense", x) + residual)

    def _normed(self, name: str, x: Any) -> Any:
        spread = np.sqrt(x.var(axis=-1, keepdims=True) + self._config["layer_norm_eps"])
        scale, shift = (self._weights[f"{name}.LayerNorm.{it}"] for it in ("weight", "bias"))
        return (x - x.mean(axis=-1, keepdims=True)) / spread * scale + shift


def _gelu(x: Any) -> Any:
    """By tanh, since NumPy has no erf. It is within 0.001 of the exact function."""
    return 0.5 * x * (1 + np.tanh(0.7978845608 * x * (1 + 0.044715 * x * x)))


def _tensors(path: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data = np.fromfile(file, np.uint8)
    return {
        name.removeprefix("bert."): data[slice(*it["data_offsets"])]
        .view("<f4")
        .reshape(it["shape"])
        for name, it in header.items()
        if it.get("dtype") == "F32"
    }
