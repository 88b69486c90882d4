import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { SkillgateError } from "../../errors.js";
import { downloadInThread } from "./download-thread.js";
import { progressBar } from "./progress-bar.js";
import type { Runtime } from "./runtime.js";

const DEFAULT_MODEL = "hf:Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf";
const ANSWER_SECONDS = 10;
const STALL_SECONDS = 60;
const HUB_URI = /^hf:(?<repository>[^/:]+\/[^/:]+)(?:\/(?<file>[^#]+)(?:#(?<branch>.+))?|:(?<tag>.+))?$/;

/** Which chat model to use, and where to get and keep it. */
export interface ModelLocation {
  /** A .gguf path or an `hf:` URI. Without one, the default model is used. */
  source?: string;
  cacheFolder: string;
  /** The address of a mirror of Hugging Face. */
  hub?: string;
}

/** Names the model in messages. */
export function modelName({ source = DEFAULT_MODEL }: ModelLocation): string {
  return source;
}

/** The model's file, or nothing if it has yet to be downloaded. Uses no network. */
export async function findModelFile(runtime: Runtime, location: ModelLocation): Promise<string | undefined> {
  const { source = DEFAULT_MODEL, cacheFolder: folder } = location;
  if (HUB_URI.test(source)) {
    // The library reports "not there yet" by throwing. A folder that is unusable fails the download, with its cause.
    return runtime.resolveModelFile(source, { directory: folder, download: false }).catch(() => undefined);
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

/** Downloads under a temporary name, so an interrupted download resumes and is never taken for the model. */
export async function fetchModelFile(location: ModelLocation, closing: AbortSignal): Promise<string> {
  const { source = DEFAULT_MODEL, cacheFolder: folder } = location;
  const hub = location.hub || process.env.MODEL_ENDPOINT || process.env.HF_ENDPOINT || "https://huggingface.co";
  await checkHubAnswers(source, hub, closing);
  process.stderr.write(`Downloading ${source} to ${folder} (once)\n`);
  const bar = progressBar();
  const stalled = new AbortController();
  const watchdog = setTimeout(
    () => stalled.abort(new SkillgateError(`the download stood still for ${STALL_SECONDS} s`)),
    STALL_SECONDS * 1000,
  );
  const signal = AbortSignal.any([closing, stalled.signal]);
  let received = 0;
  try {
    return await downloadInThread({ source, directory: folder, hub }, signal, (done, total) => {
      if (done !== received) watchdog.refresh();
      received = done;
      bar.update(done, total);
    });
  } finally {
    clearTimeout(watchdog);
    bar.end();
  }
}

/** The downloader retries an unreachable or failing host for twelve minutes, so ask once first. */
async function checkHubAnswers(source: string, hub: string, closing: AbortSignal): Promise<void> {
  const { repository, file, branch = "main", tag = "latest" } = HUB_URI.exec(source)?.groups ?? {};
  const path = file ? `${repository}/resolve/${branch}/${file}` : `v2/${repository}/manifests/${tag}`;
  const url = new URL(`${hub.replace(/\/$/, "")}/${path}`);
  // Not AbortSignal.timeout: inside AbortSignal.any, Node 20 collects it as garbage before it fires.
  const silent = new AbortController();
  const timer = setTimeout(() => silent.abort(new Error(`no answer in ${ANSWER_SECONDS} s`)), ANSWER_SECONDS * 1000);
  const response = await fetch(url, { method: "HEAD", signal: AbortSignal.any([closing, silent.signal]) })
    .catch((cause: unknown) => {
      throw new SkillgateError(`could not download it from ${url.host} (HF_ENDPOINT names a mirror)`, { cause });
    })
    .finally(() => clearTimeout(timer));
  if (response.status >= 500 || response.status === 429) {
    throw new SkillgateError(`could not download it: ${url.host} answered ${response.status}`);
  }
}
