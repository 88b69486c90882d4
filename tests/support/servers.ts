import { spawn } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { onTestFinished, vi } from "vitest";
import { repository } from "./files.js";
import { freePort } from "./ports.js";

const script = (name) => join(repository, "node_modules", "@modelcontextprotocol", name, "dist", "index.js");

export const everythingServer = { command: process.execPath, args: [script("server-everything"), "stdio"] };
export const filesystemServer = (folder) => ({
  command: process.execPath,
  args: [script("server-filesystem"), folder],
});

/** The real server-everything over "streamableHttp" or "sse", until the test ends. Gives its URL. */
export async function startEverything(transport) {
  const port = await freePort();
  const loopbackOnly = pathToFileURL(join(repository, "tests", "support", "loopback-only.mjs")).href;
  const child = spawn(process.execPath, ["--import", loopbackOnly, script("server-everything"), transport], {
    env: { PORT: String(port) },
    stdio: "ignore",
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  await vi.waitFor(() => fetch(`http://127.0.0.1:${port}`), { timeout: 30_000 });
  return `http://127.0.0.1:${port}/${transport === "sse" ? "sse" : "mcp"}`;
}
