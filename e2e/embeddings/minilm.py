"""all-MiniLM-L6-v2 behind OpenAI's `POST /v1/embeddings`, on a loopback port.

minilm.py PORT [HUB_CACHE]
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module

# Only this suite installs them, so the type checker does not see them.
np, onnxruntime, hub, tokenizers = map(
    import_module, ["numpy", "onnxruntime", "huggingface_hub", "tokenizers"]
)

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
# The length that the model was trained on.
MAX_TOKENS = 256


class Embedder:
    def __init__(self, cache: str | None) -> None:
        weights, vocabulary = (
            hub.hf_hub_download(MODEL, name, cache_dir=cache, token=False) for name in FILES
        )
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(weights, options)
        self.tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)

    def embed(self, text: str) -> list[float]:
        ids = np.array([self.tokenizer.encode(text).ids])
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean = self.session.run(None, inputs)[0][0].mean(axis=0)
        return [float(value) for value in mean / np.linalg.norm(mean)]


def server(embedder: Embedder, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            inputs = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
            data = [
                {"index": index, "embedding": embedder.embed(text)}
                for index, text in enumerate(inputs)
            ]
            body = json.dumps({"object": "list", "model": MODEL, "data": data}).encode()
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    server(Embedder(sys.argv[2] if len(sys.argv) > 2 else None), int(sys.argv[1])).serve_forever()
