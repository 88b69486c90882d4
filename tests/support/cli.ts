import { spawn } from "node:child_process";
import { join } from "node:path";
import { repository } from "./files.js";

export const binary = join(repository, "dist", "cli", "main.js");

/** Starts the built command. `finished` gives its status, its output, and that output parsed as `json`. */
export function startCli(args, { env = {}, cwd = process.cwd(), program = binary } = {}) {
  const child = spawn(process.execPath, [program, ...args], { cwd, env: { ...process.env, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const finished = new Promise((resolve) =>
    child.on("close", (status) =>
      resolve({
        status,
        ...output,
        get json() {
          return JSON.parse(output.stdout);
        },
      }),
    ),
  );
  return { child, output, finished };
}

export function cli(args, { input = "", ...options } = {}) {
  const { child, finished } = startCli(args, options);
  child.stdin.end(input);
  return finished;
}
