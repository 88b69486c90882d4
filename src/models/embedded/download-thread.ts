import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";

// The program is a string, because a worker cannot start from a .ts file, and Studio and vitest run the sources.
const PROGRAM = `
  import("node:worker_threads").then(async ({ parentPort, workerData }) => {
    const { jitiUrl, base, library, source, directory, hub } = workerData;
    const jiti = (await import(jitiUrl)).default.createJiti(base, { fsCache: false });
    globalThis.fetch = (await jiti.import("../../util/proxied-fetch.js")).proxiedFetch();
    const { resolveModelFile } = await import(library);
    const onProgress = ({ downloadedSize, totalSize }) => parentPort.postMessage([downloadedSize, totalSize]);
    const options = { directory, endpoints: { huggingFace: hub }, cli: false, onProgress };
    parentPort.postMessage(await resolveModelFile(source, options));
  });`;

/**
 * Runs node-llama-cpp's downloader in a thread of its own, and returns the file's path. When a transfer fails half-way
 * the downloader leaves a rejection unhandled, which on the main thread would end the process.
 */
export async function downloadInThread(
  download: { source: string; directory: string; hub: string },
  signal: AbortSignal,
  onProgress: (done: number, total: number) => void,
): Promise<string> {
  signal.throwIfAborted();
  const urlOf = (name: string): string => pathToFileURL(createRequire(import.meta.url).resolve(name)).href;
  const workerData = { jitiUrl: urlOf("jiti"), base: import.meta.url, library: urlOf("node-llama-cpp"), ...download };
  const worker = new Worker(PROGRAM, { eval: true, stdout: true, workerData });
  worker.stdout.on("data", (text: Buffer) => process.stderr.write(text));
  try {
    return await new Promise<string>((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason), { once: true });
      worker.on("error", reject);
      worker.on("message", (message: string | [number, number]) =>
        typeof message === "string" ? resolve(message) : onProgress(...message),
      );
    });
  } finally {
    await worker.terminate();
  }
}
