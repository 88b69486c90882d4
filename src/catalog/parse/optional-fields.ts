import type { SkillManifest } from "../skill.js";
import { readDependencies } from "./dependencies.js";
import type { FieldReader } from "./field-reader.js";

/** Parts at spaces and commas, except inside brackets: `Bash(git add, git commit) Read` is two names. */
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

/** Every field but the name and the description, in one model. */
export function readOptionalFields(fields: FieldReader): Omit<SkillManifest, "name" | "description" | "body"> {
  const names = (field: string): string[] => fields.list(field, splitNames);
  const whenToUse = fields.text("when_to_use");
  const version = fields.text("version");
  return {
    ...(whenToUse && { whenToUse }),
    ...(version && { version }),
    tags: fields.list("tags", splitTags),
    enabled: fields.flag("enabled") ?? true,
    always: fields.flag("always") ?? false,
    userOnly: fields.flag("disable-model-invocation") ?? false,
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
