import { existsSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { plainLine } from "./plain.js";

const MAX_LINES = 8;
/** A folder with more changed files than this is listed in their place. */
const MAX_FILES_PER_FOLDER = 5;

const byProducts = [
  /(^|\/)(node_modules|__pycache__|site-packages|\.?venv|\.git|\.npm|\.(\w+_)?cache|[^/]+\.egg-info)\//,
  /(^|\/)(package-lock\.json|bun\.lockb?|uv\.lock|\.DS_Store|[^/]+\.(pyc|tmp))$/,
  // Long results and long messages, which skillgate saves for the model to read.
  /^results(-\d+)?\/([\da-f]{12}\.\w+|message-[\da-f]{8}\.txt)$/,
];
/** Every unpacked Office file, OpenDocument file or EPUB has one of these at its top. */
const PACKAGE_MARKERS = ["[Content_Types].xml", "META-INF/manifest.xml", "META-INF/container.xml"];
const ARCHIVE_ENDINGS = [".zip", ".tar", ".tar.gz", ".tgz"];

export function describeFiles(files: string[]): string[] {
  return files.map((file) => `File: ${plainLine(file)}`);
}

/** A few lines on those of a turn's files that a person would open. `files` are full paths beneath `root`. */
export function summarizeFiles(files: string[], root: string): string[] {
  const byFolder = new Map<string, string[]>();
  for (const file of files) {
    const path = relative(root, file).replaceAll(sep, "/");
    if (byProducts.some((pattern) => pattern.test(path)) || isInUnpackedDocument(path, root)) continue;
    const top = path.includes("/") ? path.slice(0, path.indexOf("/")) : "";
    byFolder
      .set(top, byFolder.get(top) ?? [])
      .get(top)
      ?.push(file);
  }
  const lines = [...byFolder]
    .sort(([a], [b]) => a.localeCompare(b))
    .flatMap(([top, inside]) => {
      if (!top || inside.length <= MAX_FILES_PER_FOLDER) return describeFiles(inside);
      const folder = join(root, top);
      const isUnpacked = ARCHIVE_ENDINGS.some((ending) => existsSync(folder + ending));
      return isUnpacked ? [] : [`Folder: ${plainLine(folder)} (${inside.length} files)`];
    });
  if (lines.length <= MAX_LINES) return lines;
  return [...lines.slice(0, MAX_LINES - 1), `And ${lines.length - MAX_LINES + 1} more in ${plainLine(root)}`];
}

function isInUnpackedDocument(path: string, root: string): boolean {
  const folders = path.split("/").slice(0, -1);
  return folders.some((_, index) =>
    PACKAGE_MARKERS.some((marker) => existsSync(join(root, ...folders.slice(0, index + 1), marker))),
  );
}
