// Copies the browser's libraries, with their licences, from node_modules to assets/web/vendor.

import { cpSync, rmSync } from "node:fs";
import { basename } from "node:path";

const OUTPUT_DIRECTORY = "assets/web/vendor";
const FILES_BY_PACKAGE = {
  "plotly.js-basic-dist-min": ["plotly-basic.min.js"],
  vega: ["build/vega.min.js"],
  "vega-lite": ["build/vega-lite.min.js"],
  "@fontsource-variable/source-sans-3": [
    "files/source-sans-3-latin-wght-normal.woff2",
    "files/source-sans-3-greek-wght-normal.woff2",
  ],
};

rmSync(OUTPUT_DIRECTORY, { recursive: true, force: true });
for (const [name, files] of Object.entries(FILES_BY_PACKAGE)) {
  cpSync(`node_modules/${name}/LICENSE`, `${OUTPUT_DIRECTORY}/${basename(name)}.LICENSE.txt`);
  for (const file of files) {
    cpSync(`node_modules/${name}/${file}`, `${OUTPUT_DIRECTORY}/${basename(file)}`);
  }
}
