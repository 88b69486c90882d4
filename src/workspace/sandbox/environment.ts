import { existsSync, lstatSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { availableParallelism, homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { homeParts, TOOLCHAIN_PARTS } from "./interpreters.js";

// These choose an interpreter or a locale, and hold no secret.
const inheritedVariables = [
  ...["TZ", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "PYENV_VERSION", "RBENV_VERSION", "ASDF_DATA_DIR", "NODE_PATH"],
  ...["SystemRoot", "SystemDrive", "windir", "ComSpec", "PATHEXT", "ProgramFiles", "APPDATA", "LOCALAPPDATA"],
];

/** Our PATH. Relative entries keep their meaning, and do not come to name folders of the workspace. */
export function searchPath(): string[] {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return [...new Set(folders.map((folder) => resolve(folder)))];
}

/** An empty home folder, but for links to the places where interpreters look for their packages. */
export function makeHome(home: string): void {
  mkdirSync(home, { recursive: true });
  linkParts(home, homeParts());
}

/** A lasting home gets no link to Python's packages, since it keeps its own in that place. */
export function linkToolchains(home: string): void {
  linkParts(home, TOOLCHAIN_PARTS);
}

function linkParts(home: string, parts: string[]): void {
  if (process.platform === "win32") return;
  for (const part of parts.filter((name) => existsSync(join(homedir(), name)))) {
    if (!isVacant(home, part)) continue;
    mkdirSync(dirname(join(home, part)), { recursive: true });
    symlinkSync(join(homedir(), part), join(home, part));
  }
}

/** Whether nothing is at that path, and only real folders lead to it: an earlier command may have left a link. */
function isVacant(home: string, part: string): boolean {
  let path = home;
  for (const name of part.split("/")) {
    path = join(path, name);
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (!found?.isDirectory()) return !found;
  }
  return false;
}

/** `temporary` is the command's own temporary folder, by the path that it sees. */
export function cleanEnvironment(temporary: string): NodeJS.ProcessEnv {
  const home = join(temporary, ".home");
  return {
    ...Object.fromEntries(inheritedVariables.map((name) => [name, process.env[name]])),
    PYENV_VERSION: process.env.PYENV_VERSION ?? projectPython(),
    PATH: searchPath().join(delimiter),
    HOME: home,
    ...(process.platform === "win32" ? { USERPROFILE: home, TEMP: temporary, TMP: temporary } : { TMPDIR: temporary }),
    LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
    PYTHONUTF8: "1",
    // What a script printed must not be lost when a limit ends it.
    PYTHONUNBUFFERED: "1",
    PYTHONDONTWRITEBYTECODE: "1",
    // numpy reserves a buffer for each thread at import, which on a large machine alone would pass the memory cap.
    OPENBLAS_NUM_THREADS: String(Math.min(availableParallelism(), 4)),
  };
}

/** `pyenv local` writes this file in our working folder, which the command cannot see. */
function projectPython(): string | undefined {
  if (!existsSync(".python-version")) return undefined;
  return /^\w[\w.-]*(?=\s*$)/m.exec(readFileSync(".python-version", "utf8"))?.[0];
}
