import { isUtf8 } from "node:buffer";
import { createWriteStream, mkdtempSync, readFileSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { pipeline } from "node:stream/promises";
import yauzl from "yauzl";
import { messageOf, SkillgateError } from "../../util/errors.js";
import { checkFileCount, type Entry, generated, LIMITS, MEBIBYTE, sizeOf, type Tree } from "./files.js";
import { folderOf } from "./source-files.js";

const macMetadata = /(^|\/)(__MACOSX\/|\._[^/]*$)/;
const UNICODE_PATH_FIELD = 0x7075;
const UTF8_FLAG = 0x800;

/** Reads a zip file. Its entries are unpacked under numbers, so no name in it decides where anything is written. */
export async function archiveTree(path: string, staging: string): Promise<Tree> {
  const tooLarge = `It is over ${LIMITS.sourceBytes / MEBIBYTE} MiB`;
  let zip: yauzl.ZipFile | undefined;
  try {
    if (statSync(path).size > LIMITS.sourceBytes) throw new SkillgateError(`${tooLarge}.`);
    zip = await yauzl.openPromise(path, { decodeStrings: false, autoClose: false });
    const packed = await listEntries(zip, mkdtempSync(join(staging, "zip-")));
    const entries = [...packed.keys()];
    // The declared sizes can be relied on, because yauzl stops an entry that outgrows its own.
    if (sizeOf(entries) > LIMITS.sourceBytes) throw new SkillgateError(`${tooLarge} when unpacked.`);
    for (const [{ id, size }, stored] of packed) {
      // A larger file is never read, since any skill that has it is refused.
      if (size <= LIMITS.skillBytes) await pipeline(await zip.openReadStreamPromise(stored), createWriteStream(id));
    }
    return { entries, read: (wanted) => wanted.map(({ id }) => readFileSync(id)) };
  } catch (error) {
    throw new SkillgateError(`Could not read ${path} as a zip file: ${messageOf(error)}`);
  } finally {
    zip?.close();
  }
}

async function listEntries(zip: yauzl.ZipFile, folder: string): Promise<Map<Entry, yauzl.Entry>> {
  checkFileCount(zip.entryCount);
  const packed = new Map<Entry, yauzl.Entry>();
  const paths = new Set<string>();
  for await (const stored of zip.eachEntry()) {
    const name = nameOf(stored).replaceAll("\\", "/");
    if (yauzl.validateFileName(name)) throw new SkillgateError(`${JSON.stringify(name)} leads out of the archive.`);
    const path = posix.normalize(name);
    if (path.endsWith("/") || macMetadata.test(path) || generated.test(path)) continue;
    if (stored.isEncrypted()) throw new SkillgateError("It has a password. Unpack it, and add the folder.");
    if (paths.has(path)) throw new SkillgateError(`It has ${JSON.stringify(path)} twice.`);
    paths.add(path);
    const mode = stored.externalFileAttributes >>> 16;
    const kind = (mode & 0o170000) === 0o120000 ? "link" : mode & 0o100 ? "executable" : "file";
    packed.set({ path, kind, size: stored.uncompressedSize, id: join(folder, `${packed.size}`) }, stored);
  }
  for (const path of paths)
    for (let folder = folderOf(path); folder; folder = folderOf(folder))
      if (paths.has(folder)) throw new SkillgateError(`It has ${JSON.stringify(folder)} as both a file and a folder.`);
  return packed;
}

/** macOS writes UTF-8 names without saying so, and Chinese Windows writes GBK. */
function nameOf({ fileNameRaw, extraFields, generalPurposeBitFlag }: yauzl.Entry): string {
  if (generalPurposeBitFlag & UTF8_FLAG || extraFields.some(({ id }) => id === UNICODE_PATH_FIELD))
    return yauzl.getFileNameLowLevel(generalPurposeBitFlag, fileNameRaw, extraFields, true);
  return new TextDecoder(isUtf8(fileNameRaw) ? "utf-8" : "gb18030").decode(fileNameRaw);
}
