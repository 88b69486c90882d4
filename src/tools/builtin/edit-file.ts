import { z } from "zod";
import { SkillgateError } from "../../util/errors.js";
import { readablePath, writablePath } from "../file-paths.js";
import { writeUserFile } from "../write-back.js";
import { type BuiltInTool, builtInTool } from "./built-in-tool.js";
import { applyEdit } from "./exact-edit.js";
import { asText, readBytes } from "./open-file.js";
import { outerFile, permissionsToWrite } from "./outer-files.js";
import { bindsWorkspaceTool } from "./workspace-tools.js";

export const editFileTool: BuiltInTool = builtInTool({
  name: "edit_file",
  aliases: ["Edit"],
  description: "Replace exact text in a workspace file. old_text must match one place, unless all is true.",
  parameters: z.object({ path: z.string(), old_text: z.string(), new_text: z.string(), all: z.boolean().optional() }),
  readOnly: false,
  restoresSecrets: true,
  givesWay: true,
  permissions: permissionsToWrite,
  isBound: bindsWorkspaceTool("edit_file"),
  async run({ path, ...edit }, context, config) {
    const { workspace, secrets, signal } = context;
    const outer = outerFile(path, context, config);
    const target = outer ? path : writablePath(path, context);
    const bytes = await workspace.exclusive(() => {
      if (outer) return outer.read();
      const file = readablePath(target, context);
      if (file !== workspace.resolve(target)) throw new SkillgateError(`${path} is a skill's file, and read-only.`);
      return readBytes(file, path);
    }, signal);
    const original = await asText(bytes, path);
    // The model edits what it was shown. A match against the real text would let it guess a secret bit by bit.
    const shown = secrets.redact(original.text);
    const { text, count, firstLine } = applyEdit(shown, edit);
    await writeUserFile(target, text, context, original, outer);
    const places = count > 1 ? `in ${count} places, from` : "at";
    return { text: `Edited ${target} ${places} line ${firstLine}.` };
  },
});
