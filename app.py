"""NNGP Explorer's server. Run it with `nngp` or `streamlit run app.py`."""

import streamlit as st

from pages.hosts.streamlit.application import build_app_options, mount_dashboard
from pages.views.catalog import PAGES


def main() -> None:
    """Streamlit reads its configuration from beside the file that defines this function."""
    mount_dashboard()


# `streamlit run` looks for this assignment in the source.
app = st.App(main, **build_app_options(PAGES))
