import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import pRetry from "p-retry";
import { endGroup, killTree } from "../../src/util/process-tree.js";
import { repository, tempFolder } from "./files.js";
import { freePort } from "./ports.js";

/** `langgraphjs dev` on a copy of the project, so that a developer's .env and saved threads stay out of it. */
export async function startDevServer(env) {
  const cwd = tempFolder();
  for (const name of ["langgraph.json", "package.json", "tsconfig.json", "src", "skills"]) {
    cpSync(join(repository, name), join(cwd, name), { recursive: true });
  }
  symlinkSync(join(repository, "node_modules"), join(cwd, "node_modules"), "junction");
  const port = await freePort();
  const command = join(repository, "node_modules", "@langchain", "langgraph-cli", "dist", "cli", "cli.mjs");
  const child = spawn(process.execPath, [command, "dev", "--no-browser", "--host", "127.0.0.1", "--port", `${port}`], {
    cwd,
    env: { ...process.env, ...env },
    stdio: "ignore",
    detached: process.platform !== "win32",
  });
  const url = `http://127.0.0.1:${port}`;
  const exited = once(child, "exit");
  // The server itself is a child of this command, and would still be saving its files while the folder is removed.
  const close = async () => {
    killTree(child.pid);
    await exited;
    if (process.platform !== "win32") await endGroup(child.pid);
  };
  await pRetry(() => fetch(`${url}/ok`), { retries: 450, minTimeout: 200, factor: 1 }).catch(async (error) => {
    await close();
    throw error;
  });
  return { url, close };
}
