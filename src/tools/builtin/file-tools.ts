import { readFile, stat } from "node:fs/promises";
import { z } from "zod";
import { wantsShell } from "../../catalog/wants-shell.js";
import { SkillgateError } from "../../util/errors.js";
import { decodeText } from "../../util/text.js";
import { readablePath, writablePath } from "../file-paths.js";
import { writeUserFile } from "../write-back.js";
import { type BuiltInTool, builtInTool } from "./built-in-tool.js";

const PAGE_CHARACTERS = 16_000;
const MAX_FILE_BYTES = 64 * 1024 * 1024;

export const readFileTool: BuiltInTool = builtInTool({
  name: "read_file",
  aliases: ["Read"],
  description: "Read a text file of the workspace, or a loaded skill's at skills/<name>/<file>.",
  parameters: z.object({ path: z.string(), offset: z.int().min(0).describe("Character to start from").optional() }),
  readOnly: true,
  isBound: ({ loadedSkills, workspace }) => loadedSkills.some((skill) => skill.files.length) || workspace.hasFiles(),
  run: ({ path, offset = 0 }, context) =>
    context.workspace.exclusive(async () => {
      const file = readablePath(path, context);
      if ((await stat(file)).size > MAX_FILE_BYTES) throw new SkillgateError(`${path} is larger than 64 MB.`);
      const text = decodeText(await readFile(file));
      // The whole file is redacted first, because neither half of a key on two pages would be recognised.
      const shown = context.secrets.redact(text);
      return { text: page(shown, offset), isRedacted: shown !== text };
    }),
});

export const writeFileTool: BuiltInTool = builtInTool({
  name: "write_file",
  aliases: ["Write"],
  description: "Write a text file in the workspace.",
  parameters: z.object({ path: z.string(), content: z.string() }),
  readOnly: false,
  idempotent: true,
  restoresSecrets: true,
  permissions: () => [],
  isBound: ({ loadedSkills }) => loadedSkills.some(wantsShell),
  async run({ path, content }, context) {
    const target = writablePath(path);
    await writeUserFile(target, content, context);
    return { text: `Wrote ${target}.` };
  },
});

function page(text: string, offset: number): string {
  const shown = text.slice(offset, offset + PAGE_CHARACTERS).replace(/^[\uDC00-\uDFFF]|[\uD800-\uDBFF]$/g, "");
  const end = offset + shown.length;
  return end < text.length ? `${shown}\n[${text.length - end} more characters: read on with offset ${end}]` : shown;
}
