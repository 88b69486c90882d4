import { readFileSync, statSync } from "node:fs";
import type { ThreadSkills } from "../thread/thread-skills.js";
import { messageOf } from "../util/errors.js";
import { decodeText } from "../util/text.js";
import type { Workspace } from "../workspace/workspace.js";

const FILE_NAMES = ["AGENTS.md", "CLAUDE.md"];
const MAX_CHARACTERS = 32_000;
const MAX_BYTES = 1024 * 1024;

/** The part of the system prompt that names the user's folder, with its AGENTS.md or else its CLAUDE.md. */
export function folderInstructions({ workspace, services }: ThreadSkills): string | undefined {
  if (!workspace.isUsersFolder) return undefined;
  const instructions = FILE_NAMES.map((name) => instructionsIn(name, workspace)).find(Boolean);
  return [
    `The workspace is the user's own folder, ${workspace.folder}. Keep temporary files out of it: put them in ${workspace.ownFolder}.`,
    workspace.repositoryAbove &&
      `Git does not work here, since the repository's top is out of sight. Do not run git init. If you need git, ask the user to start again with --dir ${JSON.stringify(workspace.repositoryAbove)}.`,
    instructions && services.secrets.redact(instructions),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function instructionsIn(name: string, workspace: Workspace): string | undefined {
  try {
    // The folder may be someone else's, so a link must not lead out of it, or to a key.
    const file = workspace.resolve(name);
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile() || workspace.isSecret(file)) return undefined;
    if (stats.size > MAX_BYTES) return `Its ${name} is too long to show. Read it with read_file.`;
    const text = decodeText(readFileSync(file)).replace(/\r\n?/g, "\n").trim();
    const rest =
      text.length > MAX_CHARACTERS ? `\n[Read on with read_file: path "${name}", offset ${MAX_CHARACTERS}]` : "";
    return text && `Follow its ${name}:\n\n${text.slice(0, MAX_CHARACTERS).toWellFormed()}${rest}`;
  } catch (error) {
    return `Its ${name} could not be read, so tell the user: ${messageOf(error)}`;
  }
}
