"""The routes that we add to Streamlit's: the web files, and one WebSocket for each session."""

import asyncio
import gzip
import hashlib
import mimetypes
from collections.abc import Callable
from functools import cache

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from nngp_core.runtime.cache import memoize
from pages.hosts.streamlit.access import find_share_addresses
from pages.hosts.web_files import read_stored_files, read_web_file
from pages.scheduler.threads import SLICE_SECONDS, WORKERS_PER_QUEUE, ThreadScheduler
from pages.session.session import Event, Session

SOCKET_PATH = "/nngp/socket"
MAX_BACKOFF_SECONDS = 2.0
_HEADERS = {"Cache-Control": "public, max-age=31536000, immutable", "Content-Encoding": "gzip"}


@cache
def compute_web_prefix() -> str:
    """Return the web files' path. It holds their hash, so that browsers can cache them for good."""
    return f"/nngp/{hashlib.sha256(b''.join(read_stored_files().values())).hexdigest()[:10]}"


def format_dashboard_import() -> str:
    """Return the JavaScript expression that starts the dashboard, unless it has started."""
    # Relative, like Streamlit's own scripts, since a proxy may strip a prefix from the page's URL.
    return f'import(new URL(".{compute_web_prefix()}/hosts/server.js", location.href))'


def create_routes(
    base_path: str,
    create_session: Callable[[], Session],
    scheduler: ThreadScheduler,
    host: str,
    port: int,
) -> list[BaseRoute]:
    """Create the routes under `base_path` of a server that listens on `host` and `port`."""

    async def handle_event(session: Session, event: Event) -> bytes:
        if event["type"] == "poll" or event.get("dragging"):
            # Until its job's time slice, a session has nothing new to show.
            backoff = (session.get_queue_position() - WORKERS_PER_QUEUE) * SLICE_SECONDS
            await asyncio.sleep(min(backoff, MAX_BACKOFF_SECONDS))
        return await run_in_threadpool(scheduler.acquire_frame_slot()(session.handle), event)

    async def run_session(socket: WebSocket) -> None:
        await socket.accept()
        session = create_session()
        try:
            while True:
                event = await socket.receive_json()
                await socket.send_bytes(await handle_event(session, event))
        except WebSocketDisconnect:
            pass
        finally:
            session.close()

    def list_addresses(request: Request) -> Response:
        return JSONResponse(find_share_addresses(request.query_params.get("url", ""), host, port))

    return [
        WebSocketRoute(base_path + SOCKET_PATH, run_session),
        Route(f"{base_path}/nngp/addresses", list_addresses),
        Route(f"{base_path}/nngp/{{version}}/{{name:path}}", _serve_web_file),
    ]


def _serve_web_file(request: Request) -> Response:
    name = request.path_params["name"]
    if read_web_file(name) is None:
        return Response(status_code=404)
    # The system's table of types is not consulted: Windows may map .js to text/plain.
    media_type, _ = mimetypes.MimeTypes().guess_type(name)
    return Response(_compress(name), headers=_HEADERS, media_type=media_type)


@memoize(megabytes=10)
def _compress(name: str) -> bytes:
    return gzip.compress(read_web_file(name) or b"", compresslevel=6)
