"""Compile the bundle, so that a visitor's browser need not.

The exporter runs this under Pyodide in Node.js, since bytecode is specific to a Python version.
"""

import marshal
import sys
import zipfile
from importlib import import_module
from importlib.util import MAGIC_NUMBER
from pathlib import Path

# They load on first use, and their standard-library imports are compiled too.
_DEFERRED_MODULES = ("latex2mathml.converter", "numpy.ma", "numpy.random", "openpyxl")
_PYC_HEADER = MAGIC_NUMBER + bytes(12)  # no flags, and no source to compare with


def compile_bundle(bundle_directory: str, stdlib_path: str) -> None:
    """Replace the sources in `bundle_directory` by bytecode, and write the standard library.

    Its archive, at `stdlib_path`, has bytecode for the modules that the bundle imports.
    """
    for path in Path(bundle_directory).rglob("*.py"):
        path.with_suffix(".pyc").write_bytes(_compile_source(path.read_bytes(), str(path)))
        path.unlink()
    sys.path_importer_cache.clear()
    for name in ("pages.hosts.browser.session_host", *_DEFERRED_MODULES):
        import_module(name)
    _write_stdlib(stdlib_path)


def _write_stdlib(output_path: str) -> None:
    source_path = next(path for path in sys.path if path.endswith(".zip"))
    imported = {getattr(module, "__file__", None) for module in sys.modules.copy().values()}
    with zipfile.ZipFile(source_path) as source, zipfile.ZipFile(output_path, "w") as output:
        for name in source.namelist():
            content, path = source.read(name), f"{source_path}/{name}"
            if path in imported:
                name, content = f"{name}c", _compile_source(content, path)
            output.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def _compile_source(source: bytes, path: str) -> bytes:
    return _PYC_HEADER + marshal.dumps(compile(source, path, "exec", dont_inherit=True))
