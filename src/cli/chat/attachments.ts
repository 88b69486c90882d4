import { statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, resolve } from "node:path";
import { isInside } from "../../util/paths.js";
import { attachedName } from "../../workspace/attachments.js";

/** Chinese and Japanese put no space after a name, so it may end before any such character. */
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}（）：“”「」]/gu;
const LOOKS_LIKE_PATH = /^(\.{1,2}|~)?[\\/]|\.[a-z]\w{0,4}(?![\w/.-])/i;

/**
 * Finds `@path` and `@"a path"` in a message, and looks for them first in `usersFolder`, if there is one. An @ that names
 * nothing, as in an email address, stays as typed. `notices` are for the user.
 */
export function findAttachments(
  message: string,
  usersFolder?: string,
): { prompt: string; files: string[]; notices: string[] } {
  const files: string[] = [];
  const notices: string[] = [];
  const placesOf = (name: string): string[] => (usersFolder ? [resolve(usersFolder, name), name] : [name]);
  const prompt = message.replace(/(?<![\w.])@(?:"([^"]+)"|([^\s，。；？！、@]+))/g, (typed, quoted, bare) => {
    const path: string = (quoted ?? bare).replace(/^~(?=[\\/])/, homedir());
    const name = (quoted ? [path] : possibleNames(path)).find((each) => placesOf(each).some(kindOf));
    const file = name && placesOf(name).find(kindOf);
    if (!name || !file) {
      if (quoted || LOOKS_LIKE_PATH.test(path)) notices.push(`${typed} names no file, so it is sent as text.`);
      return typed;
    }
    files.push(file);
    const isThere = usersFolder !== undefined && isInside(usersFolder, resolve(file));
    if (!isThere && kindOf(file) === "folder") {
      notices.push(
        `The agent gets a copy of ${name}. To let it work in the folder itself: skillgate chat --dir ${JSON.stringify(name)}`,
      );
    }
    return (isThere && !isAbsolute(name) ? name : attachedName(file)) + path.slice(name.length);
  });
  return { prompt, files, notices };
}

/** Longest first. A missing file in a folder must not be taken for that folder. */
function possibleNames(path: string): string[] {
  const starts = [...path.matchAll(UNSPACED)].map(({ index }) => path.slice(0, index)).reverse();
  const names = [path, ...starts.filter((start) => !/[\\/]$/.test(start))];
  return names.flatMap((name) => [name, name.replace(/[.,;:?!)]+$/, "")]).filter(Boolean);
}

function kindOf(path: string): "file" | "folder" | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() ? "file" : stats.isDirectory() ? "folder" : undefined;
  } catch {
    return undefined;
  }
}
