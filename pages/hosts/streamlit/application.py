"""The dashboard as a Streamlit app: its page, its options and its `App`."""

import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from nngp_core.runtime.parallel import single_threaded_blas
from nngp_core.runtime.paths import ASSETS
from pages.hosts.streamlit.access import RequestGuard
from pages.hosts.streamlit.browser_check import BrowserCheck
from pages.hosts.streamlit.routes import create_routes, format_dashboard_import
from pages.hosts.web_files import WEB_DIRECTORY, read_web_files
from pages.model.context import AssetLoader, HostLimits
from pages.model.page import Pages
from pages.scheduler.threads import ThreadScheduler
from pages.session import Session

WARM_UP_DELAY_SECONDS = 1.0  # the first page has the cores to itself


def build_app_options(pages: Pages) -> dict[str, Any]:
    """Return the keyword arguments of `st.App`: our routes, middleware and lifespan."""
    scheduler = ThreadScheduler()
    lessons = os.environ.get("NNGP_LESSONS")
    assets = AssetLoader(ASSETS, Path(lessons) if lessons else None)

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        with single_threaded_blas():  # visitors share the cores, and BLAS threads would spin
            yield
        scheduler.close()

    create_session = partial(Session, pages, scheduler, assets)

    def warm_caches() -> None:
        read_web_files()
        for page in pages.values():
            if not page.advanced:
                with closing(create_session(HostLimits(uses_recordings=False))) as session:
                    session.handle({"type": "open", "link": page.path})

    warm_up = threading.Timer(WARM_UP_DELAY_SECONDS, warm_caches)
    warm_up.daemon = True

    def open_session() -> Session:
        if warm_up.ident is None:  # until a browser connects, Streamlit is still importing pandas
            warm_up.start()
        return create_session(HostLimits())

    host, port = st.get_option("server.address") or "0.0.0.0", st.get_option("server.port")
    routes = create_routes(_get_base_path(), open_session, scheduler, host, port)
    guard = Middleware(RequestGuard, host=host, allowed_hosts=st.get_option("server.allowedHosts"))
    return {"routes": routes, "middleware": [guard, Middleware(BrowserCheck)], "lifespan": lifespan}


def mount_dashboard() -> None:
    st.set_page_config("NNGP Explorer", WEB_DIRECTORY / "icon.svg", layout="wide")
    component = st.components.v2.component("nngp", js=_build_loader(), isolate_styles=False)
    component(key="dashboard")


@cache
def _build_loader() -> str:
    """Return the component's script. Streamlit calls it on each rerun; the module runs once."""
    # Streamlit would take a single line for a file path.
    return f"export default () => {{\n  {format_dashboard_import()};\n}};"


def _get_base_path() -> str:
    return f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
