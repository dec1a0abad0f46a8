"""Three real MiniLM models: English embeddings, multilingual ones, and a reranker."""

from importlib import import_module
from typing import Any

from .bert import Bert, hub, np, tokenizers

onnxruntime = import_module("onnxruntime")

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class English:
    # The length that the model was trained on.
    MAX_TOKENS = 256

    def __init__(self, cache: str | None) -> None:
        weights, vocabulary = (
            hub.hf_hub_download(ENGLISH, name, cache_dir=cache, token=False)
            for name in ("onnx/model_quantized.onnx", "tokenizer.json")
        )
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options)
        self._tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self.MAX_TOKENS)

    def embed(self, text: str) -> list[float]:
        ids = np.array([self._tokenizer.encode(text).ids])
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return _pooled(self._session.run(None, inputs)[0][0])


class Multilingual:
    MAX_TOKENS = 128

    def __init__(self, cache: str | None) -> None:
        self._bert = Bert(MULTILINGUAL, cache)
        self._bert.tokenizer.enable_truncation(self.MAX_TOKENS)

    def embed(self, text: str) -> list[float]:
        tokens = self._bert.tokenizer.encode(text)
        return _pooled(self._bert.states(tokens.ids, tokens.type_ids))


class Reranker:
    MAX_TOKENS = 512

    def __init__(self, cache: str | None) -> None:
        self._bert = Bert(RERANKER, cache)
        self._bert.tokenizer.enable_truncation(self.MAX_TOKENS)

    def fits(self, question: str, passage: str) -> bool:
        return not self._bert.tokenizer.encode(question, passage).overflowing

    def logit(self, question: str, passage: str) -> float:
        tokens = self._bert.tokenizer.encode(question, passage)
        first = self._bert.states(tokens.ids, tokens.type_ids)[0]
        pooled = np.tanh(self._bert.dense("pooler.dense", first))
        return float(self._bert.dense("classifier", pooled)[0])


def _pooled(states: Any) -> list[float]:
    mean = states.mean(axis=0)
    return [float(value) for value in mean / np.linalg.norm(mean)]
