import { createHash } from "node:crypto";
import { createReadStream, statSync } from "node:fs";
import { open, rm } from "node:fs/promises";
import { basename } from "node:path";
import { SkillgateError } from "../../util/errors.js";
import type { PinnedFile } from "./hub-model.js";
import { askHub, statusError } from "./hub-request.js";
import { abortIfStalled } from "./stall-watch.js";

const HASH_CHUNK_BYTES = 2 ** 20;

interface Download extends PinnedFile {
  url: URL;
  path: string;
  signal?: AbortSignal;
  onBytes: (received: number) => void;
}

export function bytesOnDisk(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/** Completes the file at `path` and checks its hash. What arrived before a failure is kept for the next call. */
export async function downloadFile(download: Download): Promise<void> {
  const { url, path, bytes, sha256, signal, onBytes } = download;
  for (let before = bytesOnDisk(path); before < bytes; before = bytesOnDisk(path)) {
    try {
      await appendRest(download, before);
      break;
    } catch (error) {
      // A connection that broke after it delivered something is worth opening again.
      if (signal?.aborted || bytesOnDisk(path) <= before) throw error;
    }
  }
  if ((await hashOf(path, signal)) !== sha256) {
    await rm(path);
    throw new SkillgateError(`${basename(path)} from ${url.host} has the wrong checksum, and was discarded`);
  }
  onBytes(bytes);
}

function appendRest({ url, path, bytes, signal, onBytes }: Download, from: number): Promise<void> {
  return abortIfStalled(signal, async (watchedSignal, onActivity) => {
    const response = await askHub(url, { headers: from ? { range: `bytes=${from}-` } : {}, signal: watchedSignal });
    if (!response.ok) throw statusError(url, response.status);
    // A server that does not serve ranges sends the whole file.
    let received = response.status === 206 ? from : 0;
    const file = await open(path, received ? "a" : "w");
    try {
      for await (const chunk of response.body ?? []) {
        await file.appendFile(chunk);
        received += chunk.length;
        // The file is already wrong, and the rest could fill the disk.
        if (received > bytes) break;
        onActivity();
        onBytes(received);
      }
    } catch (cause) {
      throw new SkillgateError(`the download from ${url.host} broke off, and will resume next time`, { cause });
    } finally {
      await file.close();
    }
  });
}

async function hashOf(path: string, signal?: AbortSignal): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: HASH_CHUNK_BYTES, signal })) hash.update(chunk);
  return hash.digest("hex");
}
