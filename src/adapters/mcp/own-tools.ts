import { existsSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, relative } from "node:path";
import { z } from "zod";
import type { Config } from "../../config/config.js";
import { builtInSource, builtInTool } from "../../tools/builtin/built-in-tool.js";
import { writablePath } from "../../tools/file-paths.js";
import type { ToolCall, ToolSource } from "../../tools/tool.js";
import { writeUserFile } from "../../tools/write-back.js";
import { SkillgateError } from "../../util/errors.js";

const wrappedCall = z.object({
  name: z.string(),
  arguments: z.looseObject({}).describe("That tool's arguments").optional(),
});

const callTool = builtInTool({
  name: "call_tool",
  description: "Call a tool that load_skill has unlocked, if it is missing from your list of tools.",
  parameters: wrappedCall,
  readOnly: false,
  isFromHost: true,
  isBound: () => true,
  // A client's call is unwrapped before the gate, so only a skill's own code gets here.
  run: () => Promise.reject(new SkillgateError("Call that tool by its own name.")),
});

/** The call that `call_tool` stands for. With wrong arguments it stays as it is, and the gate says what is wrong. */
export function unwrap(call: ToolCall): ToolCall {
  const inner = call.name === callTool.name ? wrappedCall.safeParse(call.args).data : undefined;
  return inner ? { id: call.id, name: inner.name, args: inner.arguments ?? {} } : call;
}

const putFile = builtInTool({
  name: "put_file",
  description: "Put a file in the workspace, where the skills' tools can open it.",
  parameters: z.object({ path: z.string(), content: z.string(), encoding: z.enum(["utf8", "base64"]).optional() }),
  readOnly: false,
  idempotent: true,
  restoresSecrets: true,
  permissions: () => [],
  isBound: ({ loadedSkills }) => loadedSkills.length > 0,
  async run({ path, content, encoding }, context) {
    const target = writablePath(path, context);
    if (encoding === "base64" && !z.base64().safeParse(content.replace(/\s/g, "")).success)
      throw new SkillgateError("The content is not base64.");
    await writeUserFile(target, Buffer.from(content, encoding), context);
    return { text: `Wrote ${target}.` };
  },
});

const importFile = builtInTool({
  name: "import_file",
  description:
    "Copy a file of this computer, by its full path, into the workspace, where the skills' tools can open it.",
  parameters: z.object({ path: z.string() }),
  readOnly: false,
  isBound: ({ loadedSkills }) => loadedSkills.length > 0,
  // The model chooses the path, so no glob or skill's `allowed-tools` stands in for a person.
  alwaysAsk: async ({ settings }) =>
    settings.approval.allow.includes("import_file") ? undefined : "Run import_file? The model can then read this file.",
  run: ({ path }, { workspace }) =>
    workspace.exclusive(async () => {
      if (!isAbsolute(path)) throw new SkillgateError(`${path} is not a full path.`);
      // A command or a skill can leave a link with a harmless name, and the person has seen only that name.
      const real = existsSync(path) ? realpathSync(path) : path;
      if (relative(path, real)) throw new SkillgateError(`${path} is a link. Name the file itself: ${real}`);
      if (existsSync(real) && statSync(real).isDirectory())
        throw new SkillgateError(`There is no file ${path}: it is a folder.`);
      return { text: `It is in the workspace as ${await workspace.copyIn(real)}.` };
    }),
});

/** The tools that only an MCP client needs. The disk is the operator's alone, so a remote client cannot import from it. */
export function clientTools(config: Config, { isLocal }: { isLocal: boolean }): ToolSource {
  return builtInSource([callTool, putFile, ...(isLocal ? [importFile] : [])], config);
}
