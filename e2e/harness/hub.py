"""Real models from a local copy of their hub."""

import sys
from pathlib import Path

from . import Service, clean_env, free_port


def serve_transformers(root: Path, hub_cache: str) -> tuple[Service, str]:
    """A running `transformers serve` on loopback, and its address."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    argv = [str(Path(sys.executable).with_name("transformers")), "serve"]
    argv += ["--host", "127.0.0.1", "--port", str(port)]
    argv += ["--device", "cpu", "--dtype", "float32"]
    env = {
        "HF_HUB_CACHE": hub_cache,
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    }
    service = Service(argv, clean_env(root, env), root / "transformers.log", f"{url}/health")
    service.start()
    return service, url
