"""The dashboard's directory: inside an installed package, or beside the package in a clone."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
DASHBOARD = _PACKAGE / "dashboard" if (_PACKAGE / "dashboard").is_dir() else _PACKAGE.parent
ASSETS = DASHBOARD / "assets"
