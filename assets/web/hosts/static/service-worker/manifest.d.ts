/** Defined by pages/hosts/export/__init__.py. Paths are relative to the site's root. */
declare const MANIFEST: {
  version: string;
  paths: string[];
};
