import { statSync } from "node:fs";
import { homedir } from "node:os";
import { basename } from "node:path";

/** Finds `@path` and `@"a path"` in a message. An @ that names no file, as in an email address, stays as typed. */
export function findAttachments(message: string): { prompt: string; files: string[] } {
  const files: string[] = [];
  const prompt = message.replace(/(?<![\w.])@(?:"([^"]+)"|([^\s，。；？！、]+))/g, (typed, quoted, bare) => {
    const path = (quoted ?? bare).replace(/^~(?=[\\/])/, homedir());
    const file = [path, path.replace(/[.,;:?!)]+$/, "")].find(isFile);
    if (!file) return typed;
    files.push(file);
    return basename(file) + path.slice(file.length);
  });
  return { prompt, files };
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
