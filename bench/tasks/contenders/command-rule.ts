import { basename } from "node:path";
import { globSync } from "tinyglobby";
import { skillsFolder } from "../task.js";

export const commandRefusal =
  "That command is not allowed. Run a skill's script with node, or use ls, cat, head, grep or wc, with relative paths.";

const scripts = globSync("*/scripts/*", { cwd: skillsFolder }).map((path) => basename(path));
const readers = ["ls", "cat", "head", "grep", "wc"];
const plainWord = /^(?!\/|-.*\/|.*\.\.)[\p{L}\p{N}_.,:/-]+$/u;

/**
 * Nobody is there to approve a command, and there may be no sandbox. Every contender may therefore run only the
 * skills' scripts and a few programs that read, on relative paths. This guards against mistakes, and is no sandbox.
 */
export function isAllowedCommand(command: string): boolean {
  return command.split("&&").every((step) => {
    const [program = "", ...words] = step.replace(/["']/g, "").trim().split(/ +/);
    if (!words.every((word) => plainWord.test(word))) return false;
    const [first = "-"] = words;
    if (program === "node") return scripts.includes(basename(first));
    return program === "cd" ? !first.startsWith("-") : readers.includes(program);
  });
}
