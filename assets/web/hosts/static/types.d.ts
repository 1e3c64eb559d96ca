// What the static site's scripts exchange, and the part of Pyodide that they use.

/** The directories of the runtime's files, each with a trailing slash. */
interface RuntimeUrls {
  pyodide: string;
  python: string;
  mnist: string;
  recorded: string;
  previews: string;
}

interface SiteData {
  /** The site's root, relative to the page. */
  root: string;
  /** Relative to the root. */
  directories: RuntimeUrls;
  megabytes: number;
  /** A preview's index in this list is the name of its file. */
  previewKeys: string[];
  /** The bytes of the large files of Python's start-up, plain and gzipped. */
  downloads: Record<string, { size: number; transferSize: number }>;
}

/** An ArrayBuffer is a pickle for the scheduler. */
type JobWorkerMessage = "started" | ArrayBuffer | "exited";

interface PythonBytes {
  toJs(): Uint8Array<ArrayBuffer>;
  destroy(): void;
}

interface Pyodide {
  // biome-ignore lint/suspicious/noExplicitAny: a Python module has no static type
  pyimport(name: string): any;
  toPy(bytes: Uint8Array): PythonBytes;
  unpackArchive(archive: ArrayBuffer, format: string, options: { extractDir: string }): void;
}
