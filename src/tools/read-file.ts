import { readFile, realpath, stat } from "node:fs/promises";
import { isAbsolute, join, posix, relative, sep } from "node:path";
import { skillKey } from "../catalog/names.js";
import type { Skill } from "../catalog/skill.js";
import { SkillgateError } from "../errors.js";
import { decodeText } from "../text.js";
import { builtInTool, type Tool } from "./tool.js";

const pageCharacters = 16_000;
const largestFileBytes = 64 * 1024 * 1024;

export const readFileTool: Tool = builtInTool(
  {
    name: "read_file",
    description: "Read a text file. A loaded skill's files are at skills/<name>/<file>.",
    readOnly: true,
    async run({ path, offset = 0 }, { skills }) {
      const file = await skillFilePath(path as string, skills);
      if ((await stat(file)).size > largestFileBytes) throw new SkillgateError(`${path} is larger than 64 MB.`);
      return { text: page(decodeText(await readFile(file)), offset as number) };
    },
  },
  ["path"],
  { offset: { type: "integer", minimum: 0, description: "Character to start from" } },
);

export function modelPath(skill: Skill, file: string): string {
  return `skills/${skillKey(skill.name)}/${file}`;
}

async function skillFilePath(path: string, skills: readonly Skill[]): Promise<string> {
  const clean = posix.normalize(path.replaceAll("\\", "/"));
  const [, name, rest = clean] = /^skills\/([^/]+)\/(.+)$/.exec(clean) ?? [];
  // Instructions name their files relative to the skill, so a bare path is tried there too.
  const skill = skills.findLast(
    (loaded) => (!name || skillKey(loaded.name) === skillKey(name)) && [...loaded.files, "SKILL.md"].includes(rest),
  );
  if (!skill) {
    const files = skills.flatMap((loaded) => loaded.files.map((file) => modelPath(loaded, file)));
    throw new SkillgateError(`${path} is not a file of a loaded skill. There are: ${files.slice(0, 20).join(", ")}`);
  }
  const file = await realpath(join(skill.folder, rest));
  const route = relative(await realpath(skill.folder), file);
  if (route.split(sep)[0] === ".." || isAbsolute(route)) throw new SkillgateError(`${path} leads out of its skill.`);
  return file;
}

function page(text: string, offset: number): string {
  const end = offset + pageCharacters;
  const more = end < text.length ? `\n[${text.length - end} more characters: read on with offset ${end}]` : "";
  return text.slice(offset, end) + more;
}
