import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";

// The program is a string, because a worker cannot start from a .ts file, and Studio and vitest run the sources.
const PROGRAM = `
  import("node:worker_threads").then(async ({ parentPort, workerData: { library, source, directory, hub } }) => {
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
  const library = pathToFileURL(createRequire(import.meta.url).resolve("node-llama-cpp")).href;
  const worker = new Worker(PROGRAM, { eval: true, stdout: true, workerData: { library, ...download } });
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
