"""A simulated visitor: the dashboard's protocol over a real WebSocket, without a browser."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from websockets.asyncio.client import ClientConnection, connect

from pages.hosts.streamlit.routes import SOCKET_PATH
from pages.model.links import split_link
from tests.support.messages import decode_message

POLL_SECONDS = 0.08  # as in the browser
FRAME_SECONDS = 1 / 60


class Visitor:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self.query: dict[str, str] = {}
        self.change_times: list[float] = []  # when the view's sentence or readouts changed

    async def send(self, event_type: str, **fields: object) -> None:
        """Send an event, and poll as the page does until no job is pending."""
        reply = await self.request({"type": event_type, **fields})
        while reply["isPending"]:
            await asyncio.sleep(POLL_SECONDS)
            reply = await self.request({"type": "poll"})
        self.query = split_link(reply["link"])[1]

    async def play_slider(self, name: str, values: Sequence[int], seconds: float) -> None:
        """Drag the slider `name` through `values` in `seconds`, as a Play button does."""
        start = time.perf_counter()
        await asyncio.sleep(seconds / (len(values) - 1) / 2)  # until the slider rounds up
        while (fraction := (time.perf_counter() - start) / seconds) < 1:
            changes = {name: str(values[round(fraction * (len(values) - 1))])}
            event = {"type": "change", "changes": changes, "dragging": True}
            await asyncio.gather(self.request(event), asyncio.sleep(FRAME_SECONDS))
        await self.send("change", changes={name: str(values[-1])})

    async def request(self, event: dict[str, object]) -> Any:
        await self._socket.send(json.dumps(event))
        header, _ = decode_message(await self._socket.recv(decode=False))
        if header["parts"].get("layout", (0, {}))[1].get("columns") == []:
            assert header["reply"]["isPending"], f"no figure at {header['reply']['link']}"
        if "announcement" in header["parts"]:
            self.change_times.append(time.perf_counter())
        return header["reply"]


@asynccontextmanager
async def connect_visitor(url: str) -> AsyncIterator[Visitor]:
    address = url.replace("http", "ws", 1) + SOCKET_PATH
    async with connect(
        address, max_size=None, proxy=None, compression=None, ping_interval=None
    ) as socket:
        yield Visitor(socket)
