import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const repository = fileURLToPath(new URL("../..", import.meta.url));

/** Writes `{ "a/b.txt": content }` below a folder. Plain objects are written as JSON. */
export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    const isData = typeof content === "string" || content instanceof Uint8Array;
    writeFileSync(join(folder, path), isData ? content : JSON.stringify(content));
  }
  return folder;
}

export const tempFolder = (files = {}) => writeFiles(mkdtempSync(join(process.env.TEST_ROOT, "t-")), files);

export const skillFile = (name, body = `Instructions of ${name}.`, extra = "") =>
  `---\nname: ${name}\ndescription: Use when asked about ${name}.\n${extra && `${extra}\n`}---\n${body}\n`;
