import { createHash } from "node:crypto";
import { constants, existsSync } from "node:fs";
import { mkdir, open, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { SkillgateError } from "../../errors.js";
import { bertToGguf } from "./bert-to-gguf.js";
import { type HubModel, modelId } from "./hub-models.js";

const STALL_SECONDS = 30;

type OnBytes = (done: number, total: number) => void;

/** The model's GGUF file in `folder`, downloaded and converted the first time. */
export async function modelFile(model: HubModel, folder: string, hub: string, onBytes: OnBytes): Promise<string> {
  const path = join(folder, `${modelId(model)}.gguf`);
  if (existsSync(path)) return path;
  const urlOf = (file: string): string => `${hub}/${model.repository}/resolve/${model.commit}/${file}`;
  const partial = join(folder, `${modelId(model)}.safetensors.part`);
  await mkdir(folder, { recursive: true });
  await download(urlOf("model.safetensors"), partial, onBytes);
  // Another process may have finished first, and removed the download.
  if (existsSync(path)) return path;
  const weights = await readFile(partial);
  if (createHash("sha256").update(weights).digest("hex") !== model.weightsSha256) {
    await rm(partial, { force: true });
    throw new SkillgateError(`the download of ${model.repository} has the wrong checksum`);
  }
  const [config, tokenizer] = await Promise.all(
    ["config.json", "tokenizer.json"].map(async (file) => JSON.parse(await (await get(urlOf(file))).text())),
  );
  const temporary = `${path}.${process.pid}.part`;
  await writeFile(temporary, bertToGguf(config, tokenizer, weights));
  await rename(temporary, path);
  await rm(partial, { force: true });
  return path;
}

/** Resumes. Each byte is written at its own offset, so two processes can download into the one file. */
async function download(url: string, path: string, onBytes: OnBytes): Promise<void> {
  const file = await open(path, constants.O_WRONLY | constants.O_CREAT);
  const stalled = new AbortController();
  const stall = (): void => stalled.abort(new SkillgateError(`the download stood still for ${STALL_SECONDS} s`));
  const watchdog = setTimeout(stall, STALL_SECONDS * 1000);
  try {
    // One byte early, because a server refuses a range that starts at the end.
    const from = Math.max((await file.stat()).size - 1, 0);
    const response = await get(url, { headers: { range: `bytes=${from}-` }, signal: stalled.signal });
    let position = response.status === 206 ? from : 0;
    const total = position + Number(response.headers.get("content-length"));
    for await (const chunk of response.body ?? []) {
      position += (await file.write(chunk, 0, chunk.length, position)).bytesWritten;
      watchdog.refresh();
      onBytes(position, total);
    }
  } finally {
    clearTimeout(watchdog);
    await file.close();
  }
}

async function get(url: string, options?: RequestInit): Promise<Response> {
  const problem = `could not download the model from ${new URL(url).host} (HF_ENDPOINT names a mirror)`;
  const response = await fetch(url, options).catch((cause: unknown) => {
    throw new SkillgateError(problem, { cause });
  });
  if (!response.ok) throw new SkillgateError(`${problem}: it answered ${response.status}`);
  return response;
}
