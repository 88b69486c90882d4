import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, relative } from "node:path";
import { z } from "zod";
import type { Settings } from "../../config/settings.js";
import { cleanPath } from "../../tools/file-paths.js";
import { builtInTool, type Tool, type ToolCall } from "../../tools/tool.js";
import { SkillgateError } from "../../util/errors.js";

const callTool = builtInTool(
  {
    name: "call_tool",
    description: "Call a tool that load_skill has unlocked, if it is missing from your list of tools.",
    readOnly: false,
    isFromHost: true,
    // A client's call is unwrapped before the gate, so only a skill's own code gets here.
    run: () => Promise.reject(new SkillgateError("Call that tool by its own name.")),
  },
  ["name"],
  { arguments: { type: "object", additionalProperties: true, description: "That tool's arguments" } },
);
const wrapped = z.object({ name: z.string(), arguments: z.record(z.string(), z.unknown()).default({}) });

/** The call that `call_tool` stands for. With wrong arguments it stays as it is, and the gate says what is wrong. */
export function unwrap(call: ToolCall): ToolCall {
  const inner = call.name === callTool.name ? wrapped.safeParse(call.args).data : undefined;
  return inner ? { id: call.id, name: inner.name, args: inner.arguments } : call;
}

const putFile = builtInTool(
  {
    name: "put_file",
    description: "Put a file in the workspace, where the skills' tools can open it.",
    readOnly: false,
    idempotent: true,
    async run({ path, content, encoding = "utf8" }, { workspace, signal }) {
      const clean = cleanPath(path as string);
      if (/^skills(\/|$)/i.test(clean)) throw new SkillgateError("skills/ is read-only. Write elsewhere.");
      if (encoding === "base64" && !z.base64().safeParse((content as string).replace(/\s/g, "")).success)
        throw new SkillgateError("The content is not base64.");
      await workspace.write(clean, Buffer.from(content as string, encoding as BufferEncoding), signal);
      return { text: `Wrote ${clean}.` };
    },
  },
  ["path", "content"],
  { encoding: { type: "string", enum: ["utf8", "base64"] } },
);

const importFile = builtInTool(
  {
    name: "import_file",
    description:
      "Copy a file of this computer, by its full path, into the workspace, where the skills' tools can open it.",
    readOnly: false,
    run: ({ path }, { workspace }) =>
      workspace.exclusive(async () => {
        const shown = path as string;
        if (!isAbsolute(shown)) throw new SkillgateError(`${shown} is not a full path.`);
        // A command or a skill can leave a link with a harmless name, and the person has seen only that name.
        const real = existsSync(shown) ? realpathSync(shown) : shown;
        if (relative(shown, real)) throw new SkillgateError(`${shown} is a link. Name the file itself: ${real}`);
        return { text: `It is in the workspace as ${await workspace.copyIn(real)}.` };
      }),
  },
  ["path"],
);

/** The tools that only an MCP client needs. Files can be brought in once a skill is loaded, and the disk is the operator's alone. */
export function ownTools({ approval }: Settings, files?: "local" | "remote"): Tool[] {
  // The model chooses the path, so no glob or skill's `allowed-tools` stands in for a person.
  const alwaysAsk = async (): Promise<string | undefined> =>
    approval.allow.includes(importFile.name) ? undefined : "Run import_file? The model can then read this file.";
  return [callTool, ...(files ? [putFile] : []), ...(files === "local" ? [{ ...importFile, alwaysAsk }] : [])];
}
