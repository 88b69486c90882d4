import { homedir } from "node:os";
import literal from "escape-string-regexp";
import { packageRoot } from "../../util/package-info.js";

/** A copy in which the folders of this machine, and the given ones, have names in place of their paths. */
export function withoutPaths<Data>(data: Data, folders: [name: string, path: string][]): Data {
  const machine = Object.entries({ skillgate: packageRoot, cwd: process.cwd(), home: homedir() });
  const patterns = [...folders, ...machine]
    .map(([name, path]) => ({ name, parts: path.split(/[\\/]/).filter(Boolean) }))
    .filter(({ parts }) => parts.some((part) => !part.endsWith(":")))
    .sort((a, b) => b.parts.length - a.parts.length)
    .map(({ name, parts }) => {
      // A stack trace has file: URLs, in which Chinese and spaces are encoded.
      const escaped = parts.map((part) => `(?:${literal(part)}|${literal(encodeURI(part))})`).join("[\\\\/]+");
      const root = parts[0]?.endsWith(":") ? "" : "/";
      // A short path, such as /app, may also be a piece of a URL.
      const start = parts.length > 1 ? "" : "(?<![\\w.>-])";
      return { name, pattern: new RegExp(`${start}${root}${escaped}(?![\\w-])`, "g") };
    });
  const clean = (text: string): string =>
    patterns.reduce((rest, { name, pattern }) => rest.replace(pattern, () => `<${name}>`), text);
  return JSON.parse(JSON.stringify(data), (_key, value) => (typeof value === "string" ? clean(value) : value));
}
