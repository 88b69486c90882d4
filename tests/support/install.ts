import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { skillFile, tempFolder, writeFiles } from "./files.js";
import { runCommand } from "./run-command.js";

/** The files of a skill whose tool "which" returns `code`. With no `code` it has no tool. */
export const skillVersion = (name, version, { code, needs } = {}) => ({
  [`${name}/SKILL.md`]: skillFile(
    name,
    `Rules of v${version}.`,
    `metadata:\n  version: ${version}.0.0${needs ? `\nrequires:\n  skills: ["${needs}"]` : ""}`,
  ),
  ...(code && { [`${name}/tools.mjs`]: `export default [{ name: "which", readOnly: true, run: () => ${code} }];\n` }),
});

/** A real git repository with `files` as its first commit. */
export function gitRepository(files, folder = tempFolder()) {
  const gitWith = (input, ...args) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], {
      cwd: folder,
      encoding: "utf8",
      stdio: "pipe",
      input,
    }).trim();
  const git = (...args) => gitWith("", ...args);
  const commit = (more, message = "Change") => {
    writeFiles(folder, more);
    git("add", "-A");
    git("commit", "-qm", message);
    return git("rev-parse", "HEAD");
  };
  writeFiles(folder, files);
  git("init", "-q", "-b", "main");
  return { folder, git, gitWith, commit, first: commit({}, "First") };
}

/** An empty home folder, and the command run in it. `run` checks the exit status. */
export function newHome(env = {}) {
  const folder = tempFolder();
  const lockFile = join(folder, "skills.lock.json");
  const options = { env: { SKILLGATE_HOME: folder, ...env } };
  const lock = () => (existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, "utf8")).skills : {});
  return {
    folder,
    lockFile,
    options,
    lock,
    versions: () => Object.fromEntries(Object.entries(lock()).map(([name, { current }]) => [name, current.version])),
    path: (name, file = "") => join(folder, "installed", name, lock()[name].current.hash.slice(0, 12), name, file),
    async run(args, status = 0) {
      const result = await runCommand(args, options);
      expect(result.status, result.stderr).toBe(status);
      return result;
    },
  };
}
