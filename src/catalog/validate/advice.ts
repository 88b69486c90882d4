import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { unescape as decodePercents } from "node:querystring";
import { globSync } from "tinyglobby";
import type { SkillManifest } from "../skill.js";

const MAX_BODY_LINES = 500;
// About the 5,000 tokens that the specification advises, in English or in Chinese.
const MAX_BODY_BYTES = 20_000;
const MAX_SCRIPT_BYTES = 50_000;

const saysWhen = [
  /\b(when(ever)?|if|trigger\w*|(use[ds]?|useful|invoked?|activates?)( (it|this|this skill))? (for|to|on|before|after|during|while|any))\b/i,
  /[当當].{0,80}[时時]|[时時](使用|调用|調用|加载|載入|启用)|[适適]用|用[于於]|[触觸][发發]|如果|[场場]景/,
  /とき|場合|[時際]に|때|\b(cuando|quando|quand|lorsque|wenn)\b|когда/i,
];

/** Warns of what the specification allows, but which makes a skill harder for a model to choose or follow. */
export function adviceOn({ description, whenToUse, body }: SkillManifest, folder: string): string[] {
  const advice: string[] = [];
  if (!whenToUse && !saysWhen.some((pattern) => pattern.test(description))) {
    advice.push('The description does not say when to use the skill. Add "Use when …".');
  }
  const [lines, bytes] = [body.split("\n").length, Buffer.byteLength(body)];
  if (lines > MAX_BODY_LINES || bytes > MAX_BODY_BYTES) {
    advice.push(
      `The body is oversized: ${lines} lines and ${bytes} bytes, where ${MAX_BODY_LINES} and ${MAX_BODY_BYTES} are advised. Move detail to references/.`,
    );
  }
  for (const path of deadReferences(body, folder)) advice.push(`The body refers to ${path}, which does not exist.`);
  for (const script of globSync("**", { cwd: join(folder, "scripts"), ignore: ["**/node_modules/**", "**/*.pyc"] })) {
    const size = statSync(join(folder, "scripts", script), { throwIfNoEntry: false })?.size ?? 0;
    if (size <= MAX_SCRIPT_BYTES) continue;
    advice.push(
      `The script scripts/${script} is oversized: ${size} bytes, where ${MAX_SCRIPT_BYTES} are advised. Split it.`,
    );
  }
  return advice;
}

const fencedCode = /^ *(```|~~~).*?^ *\1/gms;
const link = /\]\((?:<([^<>\n]{1,300})>|([^\s()]{1,300}))(?: "[^"\n]{0,300}")?\)/g;
// Only paths in the specification's own folders count, since any other bare path may be in the user's project.
const bundledPath =
  /(?<![\w/.~$}>-])(?:\.\/|\{baseDir\}\/)?((?:scripts|references|assets|templates)\/[\p{L}\p{N}_./-]{1,200}?\.[a-z0-9]{1,8})(?![\w/*{<-]|\.\w)/giu;

/** The files that the instructions link to or name, and that the skill's folder lacks. */
function deadReferences(body: string, folder: string): string[] {
  const prose = body.replace(fencedCode, "").replace(/`[^`\n]*`/g, "");
  const linked = [...prose.matchAll(link)]
    .map((match) => (match[1] ?? match[2] ?? "").replace(/[#?].*/, ""))
    .filter((target) => /[./]/.test(target) && !/^([a-z][\w+.-]*:|[/~\\])|[{}$*]|\.{3}/i.test(target))
    .map((target) => decodePercents(target).replace(/^\.\//, ""));
  const named = [...body.replace(link, "").matchAll(bundledPath)].map((match) => match[1] ?? "");
  return [...new Set([...linked, ...named])].filter((path) => !existsSync(join(folder, path)));
}
