// Runs pages/hosts/browser/bytecode.py under Pyodide, from ./bundle and ./pyodide into ./output.

import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

try {
  const { loadPyodide } = await import(pathToFileURL("pyodide/pyodide.mjs"));
  const pyodide = await loadPyodide();
  pyodide.mountNodeFS("/bundle", resolve("bundle"));
  pyodide.mountNodeFS("/output", resolve("output"));
  pyodide.pyimport("sys").path.insert(0, "/bundle");
  pyodide.pyimport("pages.hosts.browser.bytecode").compile_bundle("/output");
} catch (error) {
  console.error(error.message); // Node.js would print a line of minified source
  process.exitCode = 1;
}
