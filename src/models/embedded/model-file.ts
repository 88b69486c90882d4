import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { SkillgateError } from "../../errors.js";
import { downloadInThread } from "./download-thread.js";
import { progressBar } from "./progress-bar.js";
import type { Runtime } from "./runtime.js";

const ANSWER_SECONDS = 10;
const STALL_SECONDS = 60;
const HUB_URI = /^hf:(?<repository>[^/:]+\/[^/:]+)(?:\/(?<file>[^#]+)(?:#(?<branch>.+))?|:(?<tag>.+))?$/;

/** The model's file, or nothing if it has yet to be downloaded. Uses no network. */
export async function findModelFile(runtime: Runtime, source: string, folder: string): Promise<string | undefined> {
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
export async function downloadModel(source: string, folder: string, closing: AbortSignal): Promise<string> {
  await checkHubAnswers(source, closing);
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
    return await downloadInThread(source, folder, signal, (done, total) => {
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
async function checkHubAnswers(source: string, closing: AbortSignal): Promise<void> {
  const { repository, file, branch = "main", tag = "latest" } = HUB_URI.exec(source)?.groups ?? {};
  const endpoint = process.env.MODEL_ENDPOINT || process.env.HF_ENDPOINT || "https://huggingface.co";
  const path = file ? `${repository}/resolve/${branch}/${file}` : `v2/${repository}/manifests/${tag}`;
  const url = new URL(`${endpoint.replace(/\/$/, "")}/${path}`);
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
