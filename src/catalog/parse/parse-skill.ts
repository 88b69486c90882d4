// This folder turns the bytes of one SKILL.md into a manifest. It is lenient, so that skills written for other agents
// load: `front-matter.ts` reads the YAML, `repair-yaml.ts` fixes common mistakes in it, and `field-reader.ts` finds
// each field wherever it was put. The strict checks are in `../validate`.

import { messageOf } from "../../util/errors.js";
import { decodeText } from "../../util/text.js";
import type { SkillManifest } from "../skill.js";
import { readDependencies } from "./dependencies.js";
import { FieldReader } from "./field-reader.js";
import { readFrontMatter } from "./front-matter.js";
import { readIgnoredFields } from "./ignored-fields.js";
import { readInstallers } from "./installers.js";
import { LineError, type Problem, type Warn } from "./problem.js";

export const MAX_SKILL_BYTES = 1024 * 1024;
const MAX_DESCRIPTION_LENGTH = 1024;

/** Reads a SKILL.md whole, or refuses it with one error that gives the line and the cause. It never throws. */
export function parseSkill(bytes: Uint8Array, folderName: string): { manifest?: SkillManifest; problems: Problem[] } {
  const warnings = new Set<string>();
  try {
    const manifest = readManifest(bytes, folderName, (message) => warnings.add(message));
    return { manifest, problems: [...warnings].map((message) => ({ severity: "warning", message })) };
  } catch (error) {
    const { message } = error instanceof LineError ? error : new LineError(1, messageOf(error));
    return { problems: [{ severity: "error", message }] };
  }
}

function readManifest(bytes: Uint8Array, folderName: string, warn: Warn): SkillManifest {
  if (bytes.length > MAX_SKILL_BYTES) throw new LineError(1, "The file is over 1 MiB. Move detail to references/.");
  const { fields: frontMatter, body } = readFrontMatter(decodeText(bytes), warn);
  if (!frontMatter && !body) throw new LineError(1, "The file is empty.");
  const top = frontMatter ?? {};
  const fields = new FieldReader(top, warn);

  // `metadata.name` is often a title or an author, so only the top level names a skill.
  const name = fields.text("name", [top.name ?? top.Name])?.replace(/\s+/g, " ");
  const written = fields.text("description");
  const description = written || fields.text("when_to_use") || firstParagraph(body);
  if (!description) throw new LineError(1, "There is no description, and no paragraph to take one from.");
  if (!frontMatter)
    warn("There is no front matter. The name is the folder's, and the description the first paragraph.");
  else {
    if (!name) warn(`There is no name, so the folder's is used: "${folderName}".`);
    if (!written) warn("There is no description, so when_to_use or else the first paragraph is used.");
  }
  return {
    name: name || folderName,
    description,
    body,
    ignoredFields: readIgnoredFields(top, fields),
    ...readOptionalFields(fields),
  };
}

/** Every field but the name and the description. */
function readOptionalFields(
  fields: FieldReader,
): Omit<SkillManifest, "name" | "description" | "body" | "ignoredFields"> {
  const names = (field: string): string[] => fields.list(field, splitNames);
  const whenToUse = fields.text("when_to_use");
  const version = fields.text("version");
  const isForked = fields.all("context").includes("fork");
  const only = isForked && fields.all("tools").length > 0 ? names("tools") : undefined;
  const never = isForked ? names("disallowedTools") : [];
  for (const rule of [...(only ?? []), ...never].filter((name) => name.includes("(")))
    fields.warn(`A limit on a tool's arguments is not supported, so "${rule}" withholds the whole tool.`);
  // YAML reads the usual form, `[file]`, as a list.
  const [hint] = fields.all("argument-hint");
  const argumentHint =
    typeof hint === "object" ? JSON.stringify(hint).replaceAll('"', "") : fields.text("argument-hint");
  const installers = readInstallers(fields).flatMap((installer) => installer ?? []);
  return {
    ...(installers.length > 0 && { installers }),
    ...(argumentHint && { argumentHint }),
    ...(whenToUse && { whenToUse }),
    ...(version && { version }),
    tags: fields.list("tags", splitTags),
    enabled: fields.flag("enabled") ?? true,
    always: fields.flag("always") ?? false,
    isForked,
    ...(isForked && (only || never.length > 0) && { toolLimits: { only, never } }),
    userOnly: fields.flag("disable-model-invocation") ?? false,
    modelOnly: fields.flag("user-invocable") === false,
    argumentNames: names("arguments").filter((name) => /^[a-z_][\w-]*$/i.test(name)),
    platforms: names("os").filter((name) => /^(darwin|linux|win32)$/.test(name)),
    allowedTools: names("allowed-tools"),
    includeTools: [...new Set([...names("include_tools"), ...names("adk_additional_tools")])],
    requires: {
      tools: names("requires.tools"),
      mcp: names("requires.mcp"),
      bins: names("requires.bins"),
      anyBins: names("requires.anyBins"),
      env: names("requires.env"),
    },
    dependencies: readDependencies(fields),
    metadata: Object.fromEntries(
      Object.entries(fields.metadata).filter((entry): entry is [string, string] => typeof entry[1] === "string"),
    ),
  };
}

/** Splits at spaces and commas, except inside brackets: `Bash(git add, git commit) Read` is two names. */
function splitNames(text: string): string[] {
  const names = [""];
  let depth = 0;
  for (const character of text) {
    if (character === "(") depth++;
    if (character === ")" && depth) depth--;
    if (!depth && /[\s,，、]/.test(character)) names.push("");
    else names[names.length - 1] += character;
  }
  return names;
}

/** With commas, a tag may have spaces in it. */
function splitTags(text: string): string[] {
  return text.split(/[,，、]/.test(text) ? /[,，、]/ : /\s/);
}

/** The first prose of a Markdown text, or failing that its first heading. */
function firstParagraph(markdown: string): string | undefined {
  const start = markdown.slice(0, 16_384).replace(/<!--.*?(-->|$)|^(```|~~~).*?(^\2|$(?!\n))/gms, "");
  const heading = /^#{1,6} +(.*)$|^(.+)\n[=-]{3,} *$/gm;
  const paragraphs = start.replace(heading, "").split(/\n *\n/);
  const headings = [...start.matchAll(heading)].map((match) => match[1] ?? match[2] ?? "");
  const found = [...paragraphs, ...headings].find((text) => /\p{L}/u.test(text) && !/^(\[?!\[|<)/.test(text.trim()));
  return (
    found && [...found.replace(/^> ?/gm, "").replace(/\s+/g, " ").trim()].slice(0, MAX_DESCRIPTION_LENGTH).join("")
  );
}
