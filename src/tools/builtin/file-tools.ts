import { isUtf8 } from "node:buffer";
import { z } from "zod";
import { siblingsOf } from "../../catalog/conventions/siblings.js";
import { SkillgateError } from "../../util/errors.js";
import { imageTypeOf, MAX_IMAGE_MEGABYTES } from "../../util/image-type.js";
import { readablePath, restatePath, writablePath } from "../file-paths.js";
import type { ToolOutput } from "../tool.js";
import { writeUserFile } from "../write-back.js";
import { type BuiltInTool, builtInTool } from "./built-in-tool.js";
import { asText, readBytes } from "./open-file.js";
import { outerFile, permissionsToWrite } from "./outer-files.js";
import { bindsWorkspaceTool } from "./workspace-tools.js";

const PAGE_CHARACTERS = 16_000;

export const readFileTool: BuiltInTool = builtInTool({
  name: "read_file",
  aliases: ["Read"],
  description: "Read a text file or an image of the workspace, or a loaded skill's at skills/<name>/<file>.",
  smallModelDescription: "Read a text file of the workspace, or a loaded skill's at skills/<name>/<file>.",
  parameters: z.object({ path: z.string(), offset: z.int().min(0).describe("Character to start from").optional() }),
  readOnly: true,
  readsWorkspace: true,
  isBound: ({ loadedSkills, catalog, workspace, parentTools }) =>
    parentTools.includes("read_file") ||
    loadedSkills.some(
      (skill) => skill.files.length || siblingsOf(skill, catalog).some((other) => !loadedSkills.includes(other)),
    ) ||
    workspace.hasFiles(),
  run: ({ path, offset = 0 }, context, config) =>
    context.workspace.exclusive(async () => {
      // A path such as ~/.claude/skills/pdf/… means the skill, and not the home folder.
      const outer = outerFile(restatePath(path, context).path, context, config);
      const bytes = await (outer?.read() ?? readBytes(readablePath(path, context), path));
      const mimeType = isUtf8(bytes) ? undefined : await imageTypeOf(bytes);
      if (mimeType) return image(bytes, mimeType, path);
      const { text, encoding } = await asText(bytes, path);
      // The whole file is redacted first, because neither half of a key on two pages would be recognised.
      const shown = context.secrets.redact(text);
      return {
        text: (encoding === "UTF-8" ? "" : `[Read as ${encoding}]\n`) + page(shown, offset),
        isRedacted: shown !== text,
      };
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
  permissions: permissionsToWrite,
  isBound: bindsWorkspaceTool("write_file"),
  async run({ path, content }, context, config) {
    const outer = outerFile(path, context, config);
    const target = outer ? path : writablePath(path, context);
    await writeUserFile(target, content, context, undefined, outer);
    // Otherwise the model would tell the user to look for the file in their own /tmp or home folder.
    const where = outer ? " That path is the sandbox's own, so the user cannot open it there." : "";
    return { text: `Wrote ${target}.${where}` };
  },
});

/** The result gets a copy, so that it still shows what was read after a command has overwritten the file. */
function image(bytes: Buffer, mimeType: string, path: string): ToolOutput {
  if (bytes.length > MAX_IMAGE_MEGABYTES * 2 ** 20)
    throw new SkillgateError(
      `${path} is an image (${mimeType}) of over ${MAX_IMAGE_MEGABYTES} MB. Read a smaller copy.`,
    );
  return { text: `${path} is an image.`, attachments: [{ mimeType, data: bytes.toString("base64") }] };
}

function page(text: string, offset: number): string {
  const shown = text.slice(offset, offset + PAGE_CHARACTERS).replace(/^[\uDC00-\uDFFF]|[\uD800-\uDBFF]$/g, "");
  const end = offset + shown.length;
  return end < text.length ? `${shown}\n[${text.length - end} more characters: read on with offset ${end}]` : shown;
}
