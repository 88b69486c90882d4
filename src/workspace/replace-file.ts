import { randomBytes } from "node:crypto";
import { access, constants, open, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

/**
 * Writes a file. One that exists is replaced in a single step, so that a crash or a full disk never leaves half of it,
 * and it keeps its mode. The libraries for this hook SIGINT, which would break Ctrl-C in chat.
 */
export async function replaceFile(file: string, content: string | Uint8Array): Promise<void> {
  const old = await stat(file).catch(() => undefined);
  if (!old) return writeFile(file, content);
  // A rename would replace even a read-only file.
  await access(file, constants.W_OK);
  const temporary = join(dirname(file), `.skillgate-${randomBytes(6).toString("hex")}.tmp`);
  const handle = await open(temporary, "wx", 0o600);
  try {
    await handle.writeFile(content);
    // Only root may give a file away. For anyone else, the new file is their own.
    await handle.chown(old.uid, old.gid).catch(() => undefined);
    await handle.chmod(old.mode);
    await handle.sync();
    await handle.close();
    await rename(temporary, file);
  } finally {
    await handle.close();
    await rm(temporary, { force: true });
  }
}
