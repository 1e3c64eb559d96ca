"""The exporter of the static site, whose layout docs/static-site.md describes."""

import base64
import gzip
import hashlib
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from string.templatelib import Template

import platformdirs
from markupsafe import Markup

from nngp_core.data import images
from nngp_core.runtime.paths import ASSETS
from pages.hosts.browser.downloads import iterate_shards
from pages.hosts.export import runtime
from pages.hosts.export.lessons import read_lesson_files
from pages.hosts.export.output import (
    remove_staging_directories,
    validate_output_directory,
    write_site,
)
from pages.hosts.export.previews import render_previews
from pages.hosts.export.runtime import Files
from pages.hosts.web_files import format_browser_check, read_web_files
from pages.model.page import Page
from pages.render.markup import render_html
from pages.views.catalog import PAGES

_START_UP_NAMES = ("bundle.zip", runtime.STDLIB_NAME, "pyodide.asm.wasm")  # the large ones
_LATER_SCRIPT = re.compile(r"^vendor/|^hosts/(?!location|static/(previews|offline))")
_LICENSE_FILE = re.compile(r"(LICEN[CS]E|COPYING|NOTICE)[^/]*$")


def export_site(
    output_directory: Path, lesson_directory: Path | None, report_step: Callable[[str], object]
) -> None:
    """Write the site, or raise InputError and leave `output_directory` as it was."""
    remove_staging_directories(output_directory)
    validate_output_directory(output_directory, map(_get_document_name, PAGES))  # fail early
    write_site(output_directory, _build_site(lesson_directory, report_step))


def _build_site(lesson_directory: Path | None, report_step: Callable[[str], object]) -> Files:
    """Return the site's files, each after those that it refers to."""
    lessons = read_lesson_files(lesson_directory, PAGES, report_step) if lesson_directory else {}
    report_step("Getting Pyodide and the Python packages…")
    cache_directory = platformdirs.user_cache_path("nngp-explorer") / "export"
    pyodide, wheels = runtime.fetch_pyodide(cache_directory), runtime.fetch_wheels(cache_directory)
    report_step("Compiling for the browser, and rendering the pages…")
    with ThreadPoolExecutor(1) as executor:
        bundle = executor.submit(runtime.build_bundle, pyodide, wheels, lessons)  # another process
        previews = render_previews(lessons)
    # Some hosts do not know the type of .mjs, and some have browsers decompress .gz.
    groups = {
        "web": read_web_files(),
        "pyodide": {
            name.replace(".mjs", ".js"): content
            for name, content in pyodide.items()
            if name != runtime.STDLIB_NAME
        },
        "python": bundle.result(),
        "mnist": _read_gzip_files("mnist/*labels*") | _build_mnist_shards(),
        "recorded": _read_gzip_files("recorded/*"),
        "previews": {f"{index}.bin": frame for index, frame in enumerate(previews.values())},
    }
    # A directory is named by its content, so a browser never mixes the files of two exports.
    directories = {name: f"nngp/{name}-{_hash_files(files)}/" for name, files in groups.items()}
    site = {
        directories[group] + name: content
        for group, files in groups.items()
        for name, content in files.items()
    }
    site["licenses.txt"] = format_licenses(wheels)
    start_up_files = groups["pyodide"] | groups["python"]
    data = {
        "directories": directories,
        "megabytes": round(sum(map(len, site.values())) / 1e6),
        "previewKeys": list(previews),
        "downloads": {name: _measure_file(start_up_files[name]) for name in _START_UP_NAMES},
    }
    for path, page in PAGES.items():
        document = _render_document(page, directories["web"], data)
        site[_get_document_name(path)] = render_html(document).encode()
    # A service worker controls only the paths below it, so it is at the root.
    site["service-worker.js"] = _build_service_worker(site)
    return site


def _read_gzip_files(pattern: str) -> Files:
    return {f"{path.name}.bin": path.read_bytes() for path in sorted(ASSETS.glob(f"{pattern}.gz"))}


def _build_mnist_shards() -> Files:
    return {
        name: gzip.compress(images.read_mnist_pixels(part, indices).tobytes(), 6, mtime=0)
        for part in images.MNIST_COUNTS
        for name, indices in iterate_shards(part)
    }


def _measure_file(content: bytes) -> dict[str, int]:
    return {"size": len(content), "transferSize": len(gzip.compress(content, 1))}


def _build_service_worker(site: Files) -> bytes:
    paths = [name.removesuffix("index.html") for name in site]
    manifest = {"version": _hash_files(site), "paths": paths}
    source = read_web_files()["hosts/static/service-worker/main.js"]
    return f"const MANIFEST = {json.dumps(manifest)};\n\n".encode() + source


def _hash_files(files: Files) -> str:
    digest = hashlib.sha256()
    for name, content in files.items():
        digest.update(f"{name}\0{len(content)}\0".encode() + content)
    return digest.hexdigest()[:10]


def _get_document_name(page_path: str) -> str:
    return f"{page_path}/index.html".lstrip("/")


def _render_document(page: Page, web_directory: str, data: Mapping[str, object]) -> Template:
    root = "../" if page.path else "./"
    web = root + web_directory
    icon = base64.b64encode(read_web_files()["icon.svg"]).decode()
    site_data = json.dumps({"root": root, **data}).replace("<", r"\u003c")  # it has lessons' names
    return t"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta name="description" content="{page.question}">
<title>{page.name} · NNGP Explorer</title>
<link rel="icon" href="data:image/svg+xml;base64,{icon}">
<link rel="license" href="{root}licenses.txt">
{Markup(format_browser_check())}
{_render_preloads(web)}<script type="module" src="{web}hosts/static/main.js"
  onerror="document.body.append('The scripts could not be downloaded. Reload the page.')"></script>
</head>
<body>
<noscript>NNGP Explorer needs JavaScript.</noscript>
<script type="application/json" id="site-data">{Markup(site_data)}</script>
</body>
</html>
"""


def _render_preloads(web: str) -> Iterable[Template]:
    """Request the first frame's files at once, instead of one level of imports at a time."""
    for name in read_web_files():
        if name.endswith(".css"):
            yield t'<link rel="preload" as="style" href="{web}{name}">\n'
        elif name.startswith("vendor/plotly") and name.endswith(".js"):
            yield t'<link rel="preload" as="script" href="{web}{name}">\n'
        elif name.endswith(".js") and not _LATER_SCRIPT.search(name):
            yield t'<link rel="modulepreload" href="{web}{name}">\n'


def format_licenses(wheels: Iterable[Path]) -> bytes:
    """Return one text with the licences of everything that the site bundles."""
    sections = (
        f"{'=' * 80}\n{title}\n{'=' * 80}\n\n".encode() + text.strip() + b"\n"
        for title, text in _iterate_licenses(wheels)
    )
    return b"\n\n".join(sections)


def _iterate_licenses(wheels: Iterable[Path]) -> Iterator[tuple[str, bytes]]:
    for file in metadata.files("nngp-explorer") or ():
        if file.match("*.dist-info/licenses/*"):
            yield "NNGP Explorer", file.read_binary()
    yield "MNIST", (ASSETS / "mnist" / "README.md").read_bytes()
    for path in sorted((ASSETS / "export" / "licenses").glob("*.txt")):
        yield path.stem, path.read_bytes()
    for name, content in read_web_files().items():
        if _LICENSE_FILE.search(name):
            yield Path(name).name.removesuffix(".LICENSE.txt"), content
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            for name in filter(_LICENSE_FILE.search, archive.namelist()):
                yield name, archive.read(name)
