// Runs pages/hosts/browser/bytecode.py under Pyodide, on ./bundle and ./pyodide.

import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

try {
  const { loadPyodide } = await import(pathToFileURL("pyodide/pyodide.mjs"));
  const pyodide = await loadPyodide();
  pyodide.mountNodeFS("/bundle", resolve("bundle"));
  pyodide.pyimport("sys").path.insert(0, "/bundle");
  pyodide.pyimport("pages.hosts.browser.bytecode").compile_bundle("/bundle", "/tmp/stdlib.zip");
  writeFileSync("pyodide/python_stdlib.zip", pyodide.FS.readFile("/tmp/stdlib.zip"));
} catch (error) {
  console.error(error.message); // Node.js would print a line of minified source
  process.exitCode = 1;
}
