"""A real Ollama server with one small model."""

import os
from pathlib import Path
from typing import Literal

from .process import Service, clean_env, free_port, run
from .wire import Json

MODEL = "smollm2-test"
CONTEXT_TOKENS = 4096

# One thread: several wait for each other in a spin loop, and crawl when the cores are shared.
# A seed, because the OpenAI route has a default temperature of its own.
MODELFILE_SETTINGS = '''
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER temperature 0
PARAMETER seed 1
PARAMETER num_thread 1
'''


class Ollama(Service):
    """`ollama serve` on a free loopback port, with all its files under `root`.

    The model has neither vision nor tools, and is too small for its answers to be worth checking.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._binary = _installed("E2E_OLLAMA_BIN")
        self._weights = _installed("E2E_OLLAMA_WEIGHTS")
        self.url = f"http://127.0.0.1:{free_port()}"
        env = {
            "OLLAMA_HOST": self.url,
            "OLLAMA_MODELS": str(root / "models"),
            "OLLAMA_CONTEXT_LENGTH": str(CONTEXT_TOKENS),
            "OLLAMA_NO_CLOUD": "1",
        }
        super().__init__(
            [self._binary, "serve"],
            clean_env(root, env),
            root / "ollama.log",
            f"{self.url}/api/version",
        )

    def create_model(self) -> None:
        """Imports the weights into the running server."""
        modelfile = self._root / "Modelfile"
        modelfile.write_text(f"FROM {self._weights}{MODELFILE_SETTINGS}")
        run([self._binary, "create", MODEL, "--file", modelfile], self.env, timeout=300)

    def config(self, provider: Literal["ollama", "openai"] = "ollama", **overrides: object) -> Json:
        """An entry for the configuration's `models`, by Ollama's own API or its OpenAI one."""
        return {
            "id": f"smollm2-{provider}",
            "provider": provider,
            "model": MODEL,
            "base_url": self.url if provider == "ollama" else f"{self.url}/v1",
            "vision": False,
            "tools": False,
            "context_tokens": CONTEXT_TOKENS,
            "max_output_tokens": 40,
            **overrides,
        }


def _installed(variable: str) -> Path:
    value = os.environ.get(variable)
    if not value or not Path(value).exists():
        raise RuntimeError(f"{variable} names no file: `install_ollama` in .ci/lib.sh sets it")
    return Path(value).resolve()
