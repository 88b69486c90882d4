import { readFile, stat } from "node:fs/promises";
import { SkillgateError } from "../../util/errors.js";
import { decodeText } from "../../util/text.js";
import { cleanPath, readablePath } from "../file-paths.js";
import { builtInTool, type Tool } from "../tool.js";

const PAGE_CHARACTERS = 16_000;
const MAX_FILE_BYTES = 64 * 1024 * 1024;

export const readFileTool: Tool = builtInTool(
  {
    name: "read_file",
    description: "Read a text file of the workspace, or a loaded skill's at skills/<name>/<file>.",
    readOnly: true,
    run: ({ path, offset = 0 }, context) =>
      context.workspace.exclusive(async () => {
        const file = readablePath(path as string, context);
        if ((await stat(file)).size > MAX_FILE_BYTES) throw new SkillgateError(`${path} is larger than 64 MB.`);
        return { text: page(decodeText(await readFile(file)), offset as number) };
      }),
  },
  ["path"],
  { offset: { type: "integer", minimum: 0, description: "Character to start from" } },
);

export const writeFileTool: Tool = builtInTool(
  {
    name: "write_file",
    description: "Write a text file in the workspace.",
    readOnly: false,
    idempotent: true,
    async run({ path, content }, { workspace, signal }) {
      const clean = cleanPath(path as string);
      if (/^skills(\/|$)/i.test(clean)) throw new SkillgateError("skills/ is read-only. Write elsewhere.");
      await workspace.write(clean, content as string, signal);
      return { text: `Wrote ${clean}.` };
    },
  },
  ["path", "content"],
);

function page(text: string, offset: number): string {
  const shown = text.slice(offset, offset + PAGE_CHARACTERS).replace(/^[\uDC00-\uDFFF]|[\uD800-\uDBFF]$/g, "");
  const end = offset + shown.length;
  return end < text.length ? `${shown}\n[${text.length - end} more characters: read on with offset ${end}]` : shown;
}
