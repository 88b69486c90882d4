import { setTimeout } from "node:timers/promises";
import { startCli } from "./cli.js";

/** `skillgate serve` as a process of its own, on a free loopback port. */
export async function startReplica(env, options = {}) {
  const started = startCli(["serve", "--port", "0"], { env, ...options });
  const { child, output, finished } = started;
  let url;
  while (!url) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`serve ended: ${output.stderr}`);
    await setTimeout(50);
    url = /"listening","url":"(.+?)"/.exec(output.stderr)?.[1];
  }
  function close(signal = "SIGKILL") {
    child.kill(signal);
    return finished;
  }
  return { ...started, url, close };
}
