import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { SkillgateError } from "../../util/errors.js";
import { bar } from "../../util/format.js";
import { discardDownloads, fetchConvertedModel, findConvertedModel } from "../hub/converted-model.js";
import {
  abortIfStalled,
  askHub,
  formatBytes,
  hubAddress,
  isRefusal,
  lockDownload,
  statusError,
} from "../hub/download.js";
import { downloadBytes, type HubModel, pinnedChatModel, smolLm3 } from "../hub/pinned-models.js";
import { downloadInThread } from "./download-thread.js";
import type { Runtime } from "./runtime.js";

const DEFAULT_MODEL = "hf:Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf";
const FALLBACK_MODEL = smolLm3;
const RESPONSE_TIMEOUT_SECONDS = 10;
const HUB_URI = /^hf:(?<repository>[^/:]+\/[^/:]+)(?:\/(?<file>[^#]+)(?:#(?<branch>.+))?|:(?<tag>.+))?$/;

/** Which chat model to use, and where to get and keep it. */
export interface ModelLocation {
  /** A .gguf path or an `hf:` URI. Without one, the default model is used, or the fallback if the hub refuses it. */
  source?: string;
  cacheFolder: string;
  /** The address of a mirror of Hugging Face. */
  hub?: string;
}

interface Transfer {
  cacheFolder: string;
  hub: string;
  signal: AbortSignal;
  onWait: () => void;
}

/** Names the model in messages. */
export function modelName({ source = DEFAULT_MODEL }: ModelLocation): string {
  return source;
}

/** The model's file, or nothing if it has yet to be downloaded. Uses no network. */
export async function findModelFile(runtime: Runtime, location: ModelLocation): Promise<string | undefined> {
  const { source, cacheFolder } = location;
  if (source === undefined) {
    const preferred = await findModelFile(runtime, { source: DEFAULT_MODEL, cacheFolder });
    return preferred ?? findConvertedModel(FALLBACK_MODEL, cacheFolder);
  }
  const pinned = pinnedChatModel(source);
  if (pinned) return findConvertedModel(pinned, cacheFolder);
  if (HUB_URI.test(source)) {
    // The library reports "not there yet" by throwing. A folder that is unusable fails the download, with its cause.
    return runtime.resolveModelFile(source, { directory: cacheFolder, download: false }).catch(() => undefined);
  }
  if (source.startsWith("hf:") || !/\.gguf$/i.test(source)) {
    throw new SkillgateError(
      "that is neither a .gguf file nor hf:OWNER/REPOSITORY/FILE.gguf, and a hosted model needs an endpoint or a key",
    );
  }
  const path = resolve(source);
  if (!(await stat(path)).isFile()) throw new SkillgateError(`${path} is not a file`);
  return path;
}

/** Downloads the model, converts it if need be, and gives its file. An interrupted download resumes. */
export async function fetchModelFile(location: ModelLocation, signal: AbortSignal): Promise<string> {
  const { source, cacheFolder } = location;
  const onWait = (): void => say("Waiting for another process that is downloading the same model");
  const transfer = { cacheFolder, hub: hubAddress(location.hub), signal, onWait };
  try {
    if (source === undefined) return await fetchDefault(transfer);
    const pinned = pinnedChatModel(source);
    if (pinned) return await fetchPinned(pinned, transfer);
    // A refusal is left to the downloader, which also knows the token that `hf auth login` saves.
    await probeHub(source, transfer);
    return await fetchGguf(source, transfer);
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  }
}

async function fetchDefault(transfer: Transfer): Promise<string> {
  const status = await probeHub(DEFAULT_MODEL, transfer);
  if (!isRefusal(status)) {
    const path = await fetchGguf(DEFAULT_MODEL, transfer);
    await discardDownloads(FALLBACK_MODEL, transfer.cacheFolder);
    return path;
  }
  const { host } = new URL(transfer.hub);
  const { repository } = FALLBACK_MODEL;
  say(`${host} refuses the default model, ${DEFAULT_MODEL} (it answered ${status}). Using ${repository} instead.`);
  return fetchPinned(FALLBACK_MODEL, transfer).catch((cause: unknown) => {
    throw new SkillgateError(`${host} answered ${status}, and the fallback ${repository} failed too`, { cause });
  });
}

async function fetchPinned(model: HubModel, transfer: Transfer): Promise<string> {
  const [download, converted] = [downloadBytes(model), model.convertedBytes].map(formatBytes);
  say(
    `${model.repository} is a ${download} download, converted once to a ${converted} file in ${transfer.cacheFolder}`,
  );
  const [downloadBar, convertBar] = [progressBar("Downloading"), progressBar("Converting ")];
  const onConvert = (done: number, total: number): void => {
    downloadBar.end();
    convertBar.update(done, total);
  };
  try {
    return await fetchConvertedModel(model, { ...transfer, onDownload: downloadBar.update, onConvert });
  } finally {
    downloadBar.end();
    convertBar.end();
  }
}

/** The downloader writes under a temporary name, so an unfinished file is never taken for the model. */
async function fetchGguf(source: string, transfer: Transfer): Promise<string> {
  const { cacheFolder: directory, hub } = transfer;
  const release = await lockDownload(source, transfer);
  say(`Downloading ${source} to ${directory} (once)`);
  const progress = progressBar();
  let received = 0;
  try {
    return await abortIfStalled(transfer.signal, (signal, onActivity) =>
      downloadInThread({ source, directory, hub }, signal, (done, total) => {
        if (done !== received) onActivity();
        received = done;
        progress.update(done, total);
      }),
    );
  } finally {
    progress.end();
    release();
  }
}

/** The downloader retries an unreachable or failing host for twelve minutes, so ask once first. Gives the status. */
async function probeHub(source: string, { hub, signal }: Transfer): Promise<number> {
  const { repository, file, branch = "main", tag = "latest" } = HUB_URI.exec(source)?.groups ?? {};
  const path = file ? `${repository}/resolve/${branch}/${file}` : `v2/${repository}/manifests/${tag}`;
  const url = new URL(`${hub}/${path}`);
  // We avoid AbortSignal.timeout: inside AbortSignal.any, Node 20 collects it as garbage before it fires.
  const silent = new AbortController();
  const timer = setTimeout(
    () => silent.abort(new Error(`no answer in ${RESPONSE_TIMEOUT_SECONDS} s`)),
    RESPONSE_TIMEOUT_SECONDS * 1000,
  );
  const request = { method: "HEAD", signal: AbortSignal.any([signal, silent.signal]) };
  const { status } = await askHub(url, request).finally(() => clearTimeout(timer));
  if (status >= 500 || status === 429) throw statusError(url, status);
  return status;
}

function say(line: string): void {
  process.stderr.write(`${line}\n`);
}

const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(0);

interface ProgressBar {
  update(done: number, total: number): void;
  /** Finishes the line. Calling it again does nothing. */
  end(): void;
}

/** Draws on standard error: in place on a terminal, and a line for each tenth in a log. */
function progressBar(label?: string): ProgressBar {
  const { stderr } = process;
  const steps = stderr.isTTY ? 1000 : 10;
  let drawn = -1;
  return {
    update(done: number, total: number): void {
      const share = total > 0 ? Math.min(done / total, 1) : 0;
      const step = Math.floor(share * steps);
      if (step <= drawn) return;
      drawn = step;
      const line = `${label ? `${label} ` : ""}${bar(share)} ${Math.floor(share * 100)}% ${megabytes(done)}/${megabytes(total)} MB`;
      stderr.write(stderr.isTTY ? `\r${line}` : `${line}\n`);
    },
    end(): void {
      if (stderr.isTTY && drawn >= 0) stderr.write("\n");
      drawn = -1;
    },
  };
}
