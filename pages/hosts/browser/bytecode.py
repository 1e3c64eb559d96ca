"""Compile the bundle, and split off the modules that start-up does not need.

The exporter runs this under Pyodide in Node.js, since bytecode is specific to a Python version.
"""

import marshal
import sys
import zipfile
from collections import defaultdict
from importlib import import_module
from importlib.util import MAGIC_NUMBER
from pathlib import Path

from nngp_core.runtime.paths import ASSETS, DASHBOARD
from pages.hosts.browser import LIMITS
from pages.hosts.browser.downloads import DEFERRED_INDEX
from pages.model.context import AssetLoader
from pages.scheduler.base import InlineScheduler
from pages.session import Session
from pages.views.catalog import PAGES

# The modules that these views import count as needed at start-up.
_COMMON_LINKS = ("?tab=many", "?tab=widen", "?tab=data", "kernel", "prior", "regression", "depth")
_PYC_HEADER = MAGIC_NUMBER + bytes(12)  # no flags, and no source to compare with


def compile_bundle(output_directory: str) -> None:
    """Write bundle.zip, python_stdlib.zip, and the other modules' archives by top-level name."""
    import_module("pages.hosts.browser.session_host")
    for link in _COMMON_LINKS:
        session = Session(PAGES, InlineScheduler(), AssetLoader(ASSETS), LIMITS)
        session.handle({"type": "open", "link": link})
    stdlib_path = Path(next(path for path in sys.path if path.endswith(".zip")))
    with zipfile.ZipFile(stdlib_path) as stdlib:
        names = (name for name in stdlib.namelist() if not name.endswith("/"))
        sources = {stdlib_path: {name: stdlib.read(name) for name in names}}
    paths = (path for path in sorted(DASHBOARD.rglob("*")) if path.is_file())
    sources[DASHBOARD] = {str(path.relative_to(DASHBOARD)): path.read_bytes() for path in paths}
    imported = {getattr(module, "__file__", None) for module in sys.modules.copy().values()}

    archives: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
    for (root, files), archive in zip(sources.items(), ("python_stdlib", "bundle"), strict=True):
        for name, content in files.items():
            # A data file follows its package, or the directory would import as an empty one.
            modules = [f"{parent}/__init__.py" for parent in Path(name).parents]
            modules += [name] * name.endswith((".py", ".so"))
            is_deferred = any(m in files and f"{root}/{m}" not in imported for m in modules)
            top_name = name.partition("/")[0].partition(".")[0]
            if name.endswith(".py"):
                name, content = f"{name}c", _compile_source(content, f"{root}/{name}")
            archives[top_name if is_deferred else archive][name] = content
    deferred = sorted(archives.keys() - {"python_stdlib", "bundle"})
    archives["bundle"][DEFERRED_INDEX.name] = "\n".join(deferred).encode()
    for archive, files in archives.items():
        with zipfile.ZipFile(f"{output_directory}/{archive}.zip", "w") as output:
            for (
                name,
                content,
            ) in files.items():  # without timestamps, so equal files give equal bytes
                output.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 9)


def _compile_source(source: bytes, path: str) -> bytes:
    """Omit docstrings, except in NumPy, which edits its own."""
    code = compile(source, path, "exec", dont_inherit=True, optimize=0 if "/numpy/" in path else 2)
    return _PYC_HEADER + marshal.dumps(code)
