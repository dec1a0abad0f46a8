"""Uploads a file in chunks, asks about it, and saves the agent's files in the current directory.

pip install praisonai-bot 'websockets<14'
TOKEN=... python gateway.py ws://127.0.0.1:7340/ws sales.csv "Chart this."
"""

import asyncio
import hashlib
import mimetypes
import os
import sys
from base64 import b64decode, b64encode
from pathlib import Path
from typing import Any

from praisonai_bot.gateway.client import GatewayClient  # type: ignore[import-not-found]

Frame = dict[str, Any]


async def call(client: GatewayClient, kind: str, **fields: object) -> Frame:
    """Sends one frame and returns its answer. For a message, that is the final response."""
    await client.send({"type": kind, **fields})
    async for event in client.events():
        frame: Frame = event.data
        if frame["type"] in ("hello_error", "error"):
            raise RuntimeError(frame["message"])
        if frame["type"] == "token_stream":
            print(frame["data"]["content"], end="", flush=True)
        elif frame["type"].startswith("attachment_") or frame.get("status") == "final":
            return frame
    raise ConnectionError("the client has stopped")


async def upload(client: GatewayClient, path: Path) -> Any:
    data = path.read_bytes()
    mime = mimetypes.guess_type(path)[0] or "application/octet-stream"
    slot = await call(client, "attachment_reserve", filename=path.name, mime=mime, size=len(data))
    ref_id, step = slot["ref_id"], slot["chunk_bytes"]
    for offset in range(0, len(data), step):
        chunk = b64encode(data[offset : offset + step]).decode()
        await call(client, "attachment_chunk", ref_id=ref_id, offset=offset, data=chunk)
    digest = hashlib.sha256(data).hexdigest()
    return (await call(client, "attachment_close", ref_id=ref_id, sha256=digest))["attachment"]


async def fetch(client: GatewayClient, ref_id: str) -> bytes:
    data = bytearray()
    while True:
        piece = await call(client, "attachment_fetch", ref_id=ref_id, offset=len(data))
        data += b64decode(piece["data"])
        if piece["eof"]:
            return bytes(data)


async def main(url: str, file: str, question: str) -> None:
    client = GatewayClient(url, "assistant", token=os.environ["TOKEN"], reconnect=False)
    await client.connect()  # returns before the handshake
    try:
        async with asyncio.timeout(10):
            while not client.is_connected:
                await asyncio.sleep(0.05)
        attachment = await upload(client, Path(file))
        final = await call(client, "message", content=question, attachments=[attachment])
        print()
        if final["outcome"]["status"] != "ok":
            raise RuntimeError(final["outcome"])
        for made in final.get("attachments", []):
            with open(Path(made["filename"]).name, "xb") as saved:
                saved.write(await fetch(client, made["ref_id"]))
            print("Saved", saved.name)
    finally:
        await client.disconnect()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
