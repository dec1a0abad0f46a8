"""The models behind the APIs of the services that rank, on a loopback port.

python -m embeddings.services PORT [HUB_CACHE]

| `base_url` ends in | It stands in for |
|---|---|
| `/v1` | OpenAI's embeddings, and vLLM's reranking |
| `/cohere/v2` | Cohere's reranking, with the key `KEY` |
| `/llama.cpp/v1` | llama.cpp's |
| `/tei` | That of Text Embeddings Inference |
"""

import json
import math
import sys
from collections.abc import Mapping
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import Json

from .minilm import ENGLISH, MULTILINGUAL, RERANKER, English, Multilingual, Reranker

KEY = "key-for-tests"
TEI_MAX_BATCH = 32


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _check(body: Json, needs: Mapping[str, type], may: Mapping[str, type], status: int) -> None:
    for name in needs.keys() - body.keys():
        raise Refusal(status, f"missing field `{name}`")
    for name, value in body.items():
        if type(value) is not {**needs, **may}.get(name):
            raise Refusal(status, f"unknown field or wrong type: `{name}`")
        if isinstance(value, list) and not (value and all(isinstance(it, str) for it in value)):
            raise Refusal(status, f"`{name}` must be a list of strings")


def _sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


class Services(ThreadingHTTPServer):
    """`calls` has the path, the body and the status of each request."""

    def __init__(self, hub_cache: str | None, port: int = 0) -> None:
        self._embedders = {
            ENGLISH: cache(English(hub_cache).embed),
            MULTILINGUAL: cache(Multilingual(hub_cache).embed),
        }
        self._reranker = Reranker(hub_cache)
        self._logit = cache(self._reranker.logit)
        self.calls: list[tuple[str, Json, int]] = []
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def answer(self, path: str, authorization: str | None, body: Json) -> object:
        match path:
            case "/v1/embeddings":
                return self._embeddings(body)
            case "/v1/rerank":
                return self._vllm(body)
            case "/cohere/v2/rerank" if authorization != f"Bearer {KEY}":
                raise Refusal(401, "invalid api token")
            case "/cohere/v2/rerank":
                return self._cohere(body)
            case "/llama.cpp/v1/rerank":
                return self._llama_cpp(body)
            case "/tei/rerank":
                return self._tei(body)
        raise Refusal(404, f"no route {path}")

    def _embeddings(self, body: Json) -> Json:
        _check(body, {"model": str, "input": list}, {"encoding_format": str}, 400)
        if not (embed := self._embedders.get(body["model"])):
            raise Refusal(404, "no such model")
        data = [{"index": at, "embedding": embed(text)} for at, text in enumerate(body["input"])]
        return {"object": "list", "model": body["model"], "data": data}

    def _cohere(self, body: Json) -> Json:
        """It cuts long documents itself."""
        results = self._results(body, {"max_tokens_per_doc": int}, too_long=None)
        meta = {"api_version": {"version": "2"}, "billed_units": {"search_units": 1}}
        return {"id": "1", "results": results, "meta": meta}

    def _vllm(self, body: Json) -> Json:
        too_long = None if "truncate_prompt_tokens" in body else 400
        results = self._results(body, {"truncate_prompt_tokens": int}, too_long)
        results = [it | {"document": {"text": body["documents"][it["index"]]}} for it in results]
        return {"id": "1", "model": RERANKER, "usage": {"total_tokens": 1}, "results": results}

    def _llama_cpp(self, body: Json) -> Json:
        """Its scores are logits, so most are below zero."""
        results = self._results(body, {}, too_long=500, as_logits=True)
        return {"model": RERANKER, "object": "list", "results": results}

    def _tei(self, body: Json) -> list[Json]:
        flags = dict.fromkeys(["truncate", "raw_scores", "return_text"], bool)
        _check(body, {"query": str, "texts": list}, flags, 422)
        if len(body["texts"]) > TEI_MAX_BATCH:
            raise Refusal(413, "the batch is too large")
        ranked = self._ranked(body["query"], body["texts"], None if body.get("truncate") else 413)
        return [{"index": index, "score": _sigmoid(logit)} for logit, index in ranked]

    def _results(
        self, body: Json, may: Mapping[str, type], too_long: int | None, as_logits: bool = False
    ) -> list[Json]:
        _check(body, {"model": str, "query": str, "documents": list}, {"top_n": int, **may}, 400)
        if body["model"] != RERANKER:
            raise Refusal(404, "no such model")
        ranked = self._ranked(body["query"], body["documents"], too_long)
        return [
            {"index": index, "relevance_score": logit if as_logits else _sigmoid(logit)}
            for logit, index in ranked[: body.get("top_n")]
        ]

    def _ranked(
        self, query: str, texts: list[str], too_long: int | None
    ) -> list[tuple[float, int]]:
        """The best comes first. `too_long` is the status for a text that must not be cut."""
        if too_long and not all(self._reranker.fits(query, text) for text in texts):
            raise Refusal(too_long, f"the model takes {Reranker.MAX_TOKENS} tokens")
        return sorted(((self._logit(query, it), at) for at, it in enumerate(texts)), reverse=True)


class Handler(BaseHTTPRequestHandler):
    server: Services

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            status, answer = 200, self.server.answer(self.path, self.headers["authorization"], body)
        except Refusal as refusal:
            status, answer = refusal.status, {"error": str(refusal)}
        self.server.calls.append((self.path, body, status))
        encoded = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    Services(sys.argv[2] if len(sys.argv) > 2 else None, int(sys.argv[1])).serve_forever()
