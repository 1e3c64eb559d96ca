"""Find the names of nngp_core that snippets use."""

import ast
import re
from importlib import import_module
from types import ModuleType

import nngp_core
from nngp_core.runtime.paths import DASHBOARD


def read_snippet_text():
    """Return the released snippets, and every string in the views' source."""
    released = DASHBOARD / "tests" / "released"
    paths = [*released.glob("*/snippets/*"), released / "0.1.0" / "examples.txt"]
    texts = [path.read_text("utf-8") for path in paths]
    for path in DASHBOARD.glob("pages/views/**/*.py"):
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        constants = (node for node in nodes if isinstance(node, ast.Constant))
        texts += [node.value for node in constants if isinstance(node.value, str)]
    return "\n".join(texts)


def find_snippet_names():
    """Return each imported object, and each used attribute of an imported module, by full name."""
    text = read_snippet_text()
    # `build_snippet` imports the top-level names itself.
    objects = {f"nngp_core.{name}": getattr(nngp_core, name) for name in nngp_core.__all__}
    for module, names in re.findall(r"from (nngp_core[\w.]*) import ([\w, ]+)", text):
        for name in re.findall(r"\w+", names):
            value = getattr(import_module(module), name, None)
            if value is not None and not isinstance(value, ModuleType):
                objects[f"{module}.{name}"] = value
                continue
            submodule = import_module(f"{module}.{name}")
            attributes = re.findall(rf"(?<![\w.]){name}\.(\w+)", text)
            for attribute in set(attributes).intersection(dir(submodule)):
                objects[f"{module}.{name}.{attribute}"] = getattr(submodule, attribute)
    return objects
