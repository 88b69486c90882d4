import { existsSync } from "node:fs";
import { join } from "node:path";
import { unescape as decodePercents } from "node:querystring";

const fencedCode = /^ *(```|~~~).*?^ *\1/gms;
const link = /\]\((?:<([^<>\n]{1,300})>|([^\s()]{1,300}))(?: "[^"\n]{0,300}")?\)/g;
// Only the specification's own folders: any other bare path may well be in the user's project.
const bundledPath =
  /(?<![\w/.~$}>-])(?:\.\/|\{baseDir\}\/)?((?:scripts|references|assets|templates)\/[\p{L}\p{N}_./-]{1,200}?\.[a-z0-9]{1,8})(?![\w/*{<-]|\.\w)/giu;

/** The files that the instructions link to or name, and that the skill's folder lacks. */
export function deadReferences(body: string, folder: string): string[] {
  const prose = body.replace(fencedCode, "").replace(/`[^`\n]*`/g, "");
  const linked = [...prose.matchAll(link)]
    .map((match) => (match[1] ?? match[2] ?? "").replace(/[#?].*/, ""))
    .filter((target) => /[./]/.test(target) && !/^([a-z][\w+.-]*:|[/~\\])|[{}$*]|\.{3}/i.test(target))
    .map((target) => decodePercents(target).replace(/^\.\//, ""));
  const named = [...body.replace(link, "").matchAll(bundledPath)].map((match) => match[1] ?? "");
  return [...new Set([...linked, ...named])].filter((path) => !existsSync(join(folder, path)));
}
