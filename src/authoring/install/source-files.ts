import { posix } from "node:path";
import { SkillgateError } from "../../util/errors.js";
import { type Entry, LIMITS, MEBIBYTE, type SkillFile, sizeOf, type Tree } from "./files.js";

const MAX_LINKS_FOLLOWED = 8;
const MAX_LINK_BYTES = 4096;

/** The folder that holds a path of a source, or "" for the top. */
export function folderOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

/** Whether a path of a source is that folder, or lies in it. */
export function isWithin(folder: string, path: string): boolean {
  return folder === "" || `${path}/`.startsWith(`${folder}/`);
}

/** Looks up a source's files by path. Links are followed for as long as they stay inside the source. */
export class SourceFiles {
  readonly #byPath = new Map<string, Entry>();
  readonly #byFolder = new Map<string, Entry[]>();
  readonly #linkTargets = new Map<Entry, string>();

  constructor(private readonly tree: Tree) {
    for (const entry of tree.entries) {
      this.#byPath.set(entry.path, entry);
      let folder = entry.path;
      do {
        folder = folderOf(folder);
        if (!this.#byFolder.get(folder)?.push(entry)) this.#byFolder.set(folder, [entry]);
      } while (folder);
    }
    const links = tree.entries.filter(({ kind, size }) => kind === "link" && size <= MAX_LINK_BYTES);
    for (const [at, { content }] of this.read(links).entries())
      this.#linkTargets.set(links[at] as Entry, String(content));
  }

  /** Everything beneath a folder, with links as they are. */
  under(folder: string): Entry[] {
    return this.#byFolder.get(folder) ?? [];
  }

  /** Where a path leads, or undefined if that is nowhere or outside the source. */
  realPath(path: string): string | undefined {
    const [reached, ahead] = [[] as string[], path.split("/")];
    let followed = 0;
    for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
      if (name === ".." && reached.pop() === undefined) return undefined;
      if (["", ".", ".."].includes(name)) continue;
      const entry = this.#byPath.get([...reached, name].join("/"));
      if (entry?.kind === "link") {
        const target = this.#linkTargets.get(entry);
        if (!target || posix.isAbsolute(target) || ++followed > MAX_LINKS_FOLLOWED) return undefined;
        ahead.unshift(...target.split("/"));
      } else reached.push(name);
    }
    const real = reached.join("/");
    return this.#byFolder.has(real) || this.#fileAt(real) ? real : undefined;
  }

  /** The file that a path leads to. */
  file(path: string): Entry | undefined {
    return this.#fileAt(this.realPath(path) ?? "");
  }

  /**
   * Lists the files of a folder, with paths relative to it. A link becomes a copy, since Windows may not allow links.
   * A link that cannot be copied is an error, unless `skipsBadLinks` is set.
   */
  copyOf(folder: string, skipsBadLinks = false): Entry[] {
    const files: Entry[] = [];
    let visits = 0;
    const take = (from: string, prefix: string, followed: Entry[]): void => {
      for (const entry of this.under(from)) {
        if (++visits > LIMITS.sourceFiles) throw new SkillgateError(`It has more than ${LIMITS.skillFiles} files.`);
        if (entry.kind === "other") continue;
        const path = prefix + entry.path.slice(from ? from.length + 1 : 0);
        const real = entry.kind === "link" ? this.realPath(entry.path) : entry.path;
        const file = this.#fileAt(real ?? "");
        if (file) files.push({ ...file, path });
        else if (real !== undefined && !isWithin(real, entry.path) && !followed.includes(entry))
          take(real, `${path}/`, [...followed, entry]);
        else if (!skipsBadLinks) {
          const fault = real === undefined ? "is no file of the source" : "contains the link itself";
          throw new SkillgateError(`The link ${path} leads to ${this.#linkTargets.get(entry)}, which ${fault}.`);
        }
      }
    };
    take(folder, "", []);
    return files;
  }

  /** Reads the files in one go, apart from those that have their content already. */
  read(entries: (Entry | SkillFile)[]): SkillFile[] {
    if (sizeOf(entries) > LIMITS.sourceBytes)
      throw new SkillgateError(`The skills are over ${LIMITS.sourceBytes / MEBIBYTE} MiB in all. Choose with --skill.`);
    const unread = entries.filter((entry) => !("content" in entry));
    const contents = unread.length > 0 ? this.tree.read(unread).reverse() : [];
    return entries.map((entry) => ("content" in entry ? entry : { ...entry, content: contents.pop() as Buffer }));
  }

  contentOf(entry: Entry): Buffer {
    return this.tree.read([entry])[0] as Buffer;
  }

  #fileAt(path: string): Entry | undefined {
    const entry = this.#byPath.get(path);
    return entry?.kind === "other" ? undefined : entry;
  }
}
