// models/hub/ downloads pinned models from Hugging Face and converts them from safetensors to GGUF, the format that
// llama.cpp reads. This file finds the converted model in the cache, or makes it.

import { existsSync, rmSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { atExit } from "../../util/at-exit.js";
import { bytesOnDisk, checkDiskSpace, downloadFile, lockDownload, tryLockDownload } from "./download.js";
import { downloadBytes, type HubModel, modelId } from "./pinned-models.js";

interface FetchOptions {
  cacheFolder: string;
  hub: string;
  signal?: AbortSignal;
  /** Called once, if another process is fetching the same model. */
  onWait?: () => void;
  onDownload?: (doneBytes: number, totalBytes: number) => void;
  onConvert?: (doneBytes: number, totalBytes: number) => void;
}

/** Everything unfinished lives in one folder with a fixed name, so a start after a kill reuses or replaces it. */
function pathsOf(model: HubModel, cacheFolder: string): { path: string; workFolder: string } {
  const base = resolve(cacheFolder, "models", modelId(model));
  return { path: `${base}.gguf`, workFolder: `${base}.download` };
}

/** The model's GGUF file, or nothing if it has yet to be made. Uses no network. */
export async function findConvertedModel(model: HubModel, cacheFolder: string): Promise<string | undefined> {
  const { path } = pathsOf(model, cacheFolder);
  if (!existsSync(path)) return undefined;
  // A process may have been killed between finishing the file and deleting the downloads.
  await discardDownloads(model, cacheFolder);
  return path;
}

/** The model's GGUF file, downloaded and converted the first time. */
export async function fetchConvertedModel(model: HubModel, options: FetchOptions): Promise<string> {
  const found = await findConvertedModel(model, options.cacheFolder);
  if (found) return found;
  const { path, workFolder } = pathsOf(model, options.cacheFolder);
  const release = await lockDownload(modelId(model), options);
  try {
    // The process that held the lock may have done the work.
    if (!existsSync(path)) await downloadAndConvert(model, path, workFolder, options);
    await rm(workFolder, { recursive: true, force: true });
    return path;
  } finally {
    release();
  }
}

/** Deletes downloads that are no longer needed, unless a process is working on them or the cache is read-only. */
export async function discardDownloads(model: HubModel, cacheFolder: string): Promise<void> {
  const { workFolder } = pathsOf(model, cacheFolder);
  if (!existsSync(workFolder)) return;
  let release: (() => void) | undefined;
  try {
    release = tryLockDownload(modelId(model), cacheFolder);
    if (release) await rm(workFolder, { recursive: true, force: true });
  } catch {
    // Leftover files must not keep a usable model from starting.
  } finally {
    release?.();
  }
}

async function downloadAndConvert(model: HubModel, path: string, folder: string, options: FetchOptions): Promise<void> {
  const unfinished = join(folder, "converted.part");
  const removeUnfinished = (): void => rmSync(unfinished, { force: true });
  await mkdir(folder, { recursive: true });
  removeUnfinished();
  const downloaded = Object.keys(model.files).reduce((sum, name) => sum + bytesOnDisk(join(folder, name)), 0);
  await checkDiskSpace(dirname(path), downloadBytes(model) - downloaded + model.convertedBytes);
  await downloadFiles(model, folder, options);
  // The converter's library is slow to import, and most starts convert nothing.
  const { convertToGguf } = await import("./convert.js");
  const withdraw = atExit(removeUnfinished);
  try {
    await convertToGguf(model, folder, unfinished, { signal: options.signal, onBytes: options.onConvert });
    await rename(unfinished, path);
  } finally {
    withdraw();
    removeUnfinished();
  }
}

async function downloadFiles(model: HubModel, folder: string, options: FetchOptions): Promise<void> {
  const { hub, signal, onDownload } = options;
  const total = downloadBytes(model);
  let finished = 0;
  for (const [name, pinned] of Object.entries(model.files)) {
    const url = new URL(`${hub}/${model.repository}/resolve/${model.commit}/${name}`);
    const onBytes = (received: number): void => onDownload?.(finished + received, total);
    await downloadFile({ ...pinned, url, path: join(folder, name), signal, onBytes });
    finished += pinned.bytes;
  }
}
