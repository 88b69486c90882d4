import { type FileHandle, readFile, stat } from "node:fs/promises";
import { SkillgateError } from "../../util/errors.js";
import { decodeFile, type TextFile } from "../../util/text-file.js";

const MAX_FILE_MEGABYTES = 64;

/** Reads a file for a tool. `path` is the model's name for it. */
export async function readBytes(file: string | FileHandle, path: string): Promise<Buffer> {
  const stats = await (typeof file === "string" ? stat(file) : file.stat());
  if (!stats.isFile()) throw new SkillgateError(`${path} is not a regular file.`);
  if (stats.size > MAX_FILE_MEGABYTES * 2 ** 20)
    throw new SkillgateError(`${path} is larger than ${MAX_FILE_MEGABYTES} MB.`);
  return readFile(file);
}

/** Decodes a file, or says what kind of binary file it is. */
export async function asText(bytes: Buffer, path: string): Promise<TextFile> {
  const decoded = await decodeFile(bytes);
  if (decoded) return decoded;
  const { fileTypeFromBuffer } = await import("file-type");
  // A damaged archive has no known kind.
  const type = await fileTypeFromBuffer(bytes).catch(() => undefined);
  const kind = type ? `${type.ext.toUpperCase()} (${type.mime})` : "binary data";
  throw new SkillgateError(
    `${path} is not text: it is ${kind}, ${bytes.length} bytes. Use a tool or a command that knows its format.`,
  );
}
