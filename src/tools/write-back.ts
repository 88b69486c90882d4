// A model writes what it was shown, and in place of a secret it was shown `[redacted]`. These guards keep that marker
// out of users' files.
import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import { restoreSecrets } from "../telemetry/restore-secrets.js";
import { redacted } from "../telemetry/secret-shapes.js";
import { SkillgateError } from "../util/errors.js";
import type { TextFile } from "../util/text-file.js";
import type { CallContext, CallScope, Tool, ToolCall } from "./tool.js";

const MAX_RESTORED_BYTES = 64 * 1024 * 1024;

/** One file, wherever it is kept. */
export interface FileStore {
  read(): Promise<Buffer>;
  /** With `expected`, the file is written only if it still holds those bytes. */
  write(content: string | Uint8Array, expected?: Buffer): Promise<void>;
}

/**
 * Writes a file for a tool, by default in the workspace. Each `[redacted]` gets back the secret that the file has in
 * that place. If one has no such place, nothing is written. An edit passes the file as it read it, whose encoding is
 * then kept.
 */
export async function writeUserFile(
  path: string,
  content: string | Uint8Array,
  context: CallContext,
  original?: TextFile,
  file: FileStore = inWorkspace(path, context),
): Promise<void> {
  if (original) {
    const encoded = original.encode(withSecrets(path, content.toString(), original.text, context));
    if (encoded) return file.write(encoded, original.bytes);
    throw new SkillgateError(
      `${path} was not written. It is in ${original.encoding}, which lacks some of the new characters.`,
    );
  }
  const bytes = Buffer.from(content);
  if (!bytes.includes(redacted)) return file.write(content);

  const old = await file.read().catch(() => Buffer.alloc(0));
  // Latin-1 keeps every byte of a file that is not UTF-8.
  const encoding = [old, bytes].every(isUtf8) ? "utf8" : "latin1";
  const text = withSecrets(path, bytes.toString(encoding), old.toString(encoding), context);
  await file.write(Buffer.from(text, encoding));
}

function inWorkspace(path: string, { workspace, signal }: CallContext): FileStore {
  return {
    read: () => workspace.exclusive(() => currentBytes(workspace.resolve(path)), signal),
    write: (content, expected) => workspace.write(path, content, signal, expected),
  };
}

function withSecrets(path: string, newText: string, oldText: string, context: CallContext): string {
  if (!newText.includes(redacted)) return newText;
  const { secrets } = context;
  const { text, unclearLine } = restoreSecrets(newText, oldText, secrets);
  if (unclearLine && (hasSeenRedaction(context) || secrets.find(oldText).length > 0)) {
    throw new SkillgateError(
      `${path} was not written. On line ${unclearLine}, ${redacted} stands for a secret, and the file does not show which. ` +
        "Leave such lines as they are in the file, or copy and change the file with a command.",
    );
  }
  return text;
}

/** Refuses to hand the marker to a tool that changes things, since a command or a server would store it as it is. */
export function checkForRedactions(tool: Tool, { args }: ToolCall, scope: CallScope): void {
  if (tool.readOnly || tool.restoresSecrets || !JSON.stringify(args).includes(redacted)) return;
  if (!hasSeenRedaction(scope)) return;
  throw new SkillgateError(
    `It did not run: the arguments hold ${redacted}, which only stands for a hidden secret and would replace it. ` +
      "Change only the parts that you can see, or refer to the secret by its variable or file.",
  );
}

/** Until something has been redacted in a thread, `[redacted]` is an ordinary word there. */
function hasSeenRedaction({ threadSkills, pending }: CallScope): boolean {
  return threadSkills.hasSeenRedaction() || pending.steps.some(({ isRedacted }) => isRedacted);
}

async function currentBytes(file: string): Promise<Buffer> {
  const stats = await stat(file).catch(() => undefined);
  return stats?.isFile() && stats.size <= MAX_RESTORED_BYTES ? readFile(file) : Buffer.alloc(0);
}
