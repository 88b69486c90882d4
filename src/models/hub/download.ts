import { statSync } from "node:fs";
import { open, rm, statfs } from "node:fs/promises";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SkillgateError } from "../../util/errors.js";
import { type Release, tryLockFile } from "../../util/file-lock.js";
import { hashOfFile } from "../../util/fingerprint.js";
import { proxiedFetch } from "../../util/proxied-fetch.js";
import type { PinnedFile } from "./pinned-models.js";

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
  if ((await hashOfFile(path, signal)) !== sha256) {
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

/** Statuses that say "not for you" or "not here", as opposed to a fault that may pass. */
const REFUSAL_STATUSES = [401, 403, 404, 410, 451];

export function isRefusal(status: number): boolean {
  return REFUSAL_STATUSES.includes(status);
}

/** The given mirror, else the one that the environment names, else Hugging Face. It has no trailing slash. */
export function hubAddress(mirror?: string): string {
  const address = mirror || process.env.MODEL_ENDPOINT || process.env.HF_ENDPOINT || "https://huggingface.co";
  return address.replace(/\/$/, "");
}

/** Gives the hub's answer, whatever its status. A refused request is repeated with `HF_TOKEN`, if that is set. */
export async function askHub(url: URL, request: RequestInit & { headers?: Record<string, string> }): Promise<Response> {
  const { HF_TOKEN } = process.env;
  const fetch = proxiedFetch();
  try {
    const response = await fetch(url, request);
    if (!HF_TOKEN || !isRefusal(response.status)) return response;
    await response.body?.cancel();
    return await fetch(url, { ...request, headers: { ...request.headers, authorization: `Bearer ${HF_TOKEN}` } });
  } catch (cause) {
    throw new SkillgateError(`could not download it from ${url.host} (HF_ENDPOINT names a mirror)`, { cause });
  }
}

export function statusError(url: URL, status: number): SkillgateError {
  return new SkillgateError(`could not download it: ${url.host} answered ${status} (HF_ENDPOINT names a mirror)`);
}

const STALL_TIMEOUT_SECONDS = 60;

/** Runs a download whose signal also aborts when it goes too long without calling `onActivity`. */
export async function abortIfStalled<T>(
  signal: AbortSignal | undefined,
  download: (signal: AbortSignal, onActivity: () => void) => Promise<T>,
): Promise<T> {
  const stalled = new AbortController();
  const timer = setTimeout(
    () => stalled.abort(new SkillgateError(`the download stood still for ${STALL_TIMEOUT_SECONDS} s`)),
    STALL_TIMEOUT_SECONDS * 1000,
  );
  try {
    return await download(signal ? AbortSignal.any([signal, stalled.signal]) : stalled.signal, () => timer.refresh());
  } finally {
    clearTimeout(timer);
  }
}

const POLL_MILLISECONDS = 200;

interface LockOptions {
  cacheFolder: string;
  signal?: AbortSignal;
  /** Called once, if another process is fetching the same model. */
  onWait?: () => void;
}

/** Waits until no other process is fetching the named model, and keeps the others out until it is released. */
export async function lockDownload(name: string, { cacheFolder, signal, onWait }: LockOptions): Promise<Release> {
  let release = tryLockDownload(name, cacheFolder);
  if (!release) onWait?.();
  while (!release) {
    await sleep(POLL_MILLISECONDS, undefined, { signal });
    release = tryLockDownload(name, cacheFolder);
  }
  return release;
}

export function tryLockDownload(name: string, cacheFolder: string): Release | undefined {
  return tryLockFile(join(cacheFolder, "locks", name.replace(/[^\w.-]/g, "_")));
}

export function formatBytes(bytes: number): string {
  return bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export async function checkDiskSpace(folder: string, neededBytes: number): Promise<void> {
  const { bavail, bsize, blocks } = await statfs(folder);
  const freeBytes = bavail * bsize;
  // Some network file systems report no size at all.
  if (blocks === 0 || freeBytes >= neededBytes) return;
  throw new SkillgateError(
    `it needs ${formatBytes(neededBytes)} of free disk space in ${folder}, which has ${formatBytes(freeBytes)}`,
  );
}
