import { Console } from "node:console";
import { Readable, Writable } from "node:stream";
import { vi } from "vitest";

let queue = Promise.resolve();
let runs = 0;

/**
 * Runs a `skillgate` command in this process, which saves starting Node and importing LangChain again. It takes and
 * gives the same as `cli`. A test about signals, restarts, or commands that run at once needs `cli` instead.
 */
export function runCommand(args, options = {}) {
  // A command borrows the process's folder, environment and streams, so only one can run at a time.
  const result = queue.then(() => runAlone(args, options));
  queue = result.catch(() => undefined);
  return result;
}

async function runAlone(args, { env = {}, cwd = process.cwd(), input = "" }) {
  const output = { stdout: "", stderr: "" };
  const collector = (name) =>
    new Writable({
      write(chunk, _encoding, done) {
        output[name] += chunk;
        done();
      },
    });
  const streams = { stdin: Readable.from([input]), stdout: collector("stdout"), stderr: collector("stderr") };
  const giveBack = borrowProcess({ args, env, cwd, streams });
  try {
    // The entry runs its command when it is evaluated, and a new query has it evaluated again.
    await import(/* @vite-ignore */ `../../src/cli/main.ts?run=${runs++}`);
    return {
      status: process.exitCode ?? 0,
      ...output,
      get json() {
        return JSON.parse(output.stdout);
      },
    };
  } finally {
    giveBack();
  }
}

/** Makes this process look like one that was started for the command. Gives the function that undoes it. */
function borrowProcess({ args, env, cwd, streams }) {
  const before = { argv: process.argv, cwd: process.cwd(), console };
  const variables = Object.fromEntries(Object.keys(env).map((name) => [name, process.env[name]]));
  const listeners = ["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => [signal, process.listeners(signal)]);
  process.chdir(cwd);
  process.argv = [process.execPath, "skillgate", ...args];
  setVariables(env);
  const spies = Object.entries(streams).map(([name, stream]) => vi.spyOn(process, name, "get").mockReturnValue(stream));
  globalThis.console = new Console(streams.stdout, streams.stderr);
  return () => {
    globalThis.console = before.console;
    for (const spy of spies) spy.mockRestore();
    setVariables(variables);
    process.argv = before.argv;
    process.chdir(before.cwd);
    process.exitCode = undefined;
    for (const [signal, kept] of listeners) {
      for (const listener of process.listeners(signal)) if (!kept.includes(listener)) process.off(signal, listener);
    }
  };
}

function setVariables(variables) {
  for (const [name, value] of Object.entries(variables)) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
}
