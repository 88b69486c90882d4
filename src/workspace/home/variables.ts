import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { searchPath } from "../sandbox/environment.js";

/**
 * Python imports `sitecustomize` at start-up. Only Python knows which folder holds its version's packages, so this is
 * where the other homes are added. It also lets pip fall back to the home in a venv that cannot be written.
 */
export const PYTHON_START_UP = `import os, site, sys

def _use_homes():
    is_venv = sys.prefix != getattr(sys, "base_prefix", sys.prefix)
    if sys.flags.no_user_site or (is_venv and os.access(os.path.join(sys.prefix, "lib"), os.W_OK)):
        return  # A venv that the command made for itself stays apart.
    homes = os.environ.get("SKILLGATE_HOMES", "").split(os.pathsep)
    if not site.ENABLE_USER_SITE:
        homes.pop()  # The last is the person's own home, which their venv shuts out.
        site.ENABLE_USER_SITE = True
    packages = os.path.relpath(site.getusersitepackages(), os.path.expanduser("~"))
    for home in filter(None, homes):
        site.addsitedir(os.path.join(home, packages))

def _run_next_start_up():
    # Homebrew's Python, for one, finds its packages through a module of this same name.
    folder = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if path != folder]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this

_use_homes()
_run_next_start_up()
`;

/** Where pip, npm, uv and pipx, then Bun, Cargo and Go, put programs below a home. */
export const PROGRAM_FOLDERS: string[] = [".local/bin", ".bun/bin", ".cargo/bin", "go/bin"];

export interface HomeSetUp {
  /** The real paths of $HOME, and of the other loaded skills' homes. */
  own: string;
  others: string[];
  /** The folder that holds `PYTHON_START_UP`. */
  pythonFolder: string;
  /** The file that holds `NODE_START_UP`. */
  nodeStartUp: string;
  isConfined: boolean;
}

/** The variables that make package managers install into the home, and interpreters look in all the homes. */
export function homeVariables(
  { own, others, pythonFolder, nodeStartUp, isConfined }: HomeSetUp,
  text: string,
): Record<string, string> {
  const programsOf = (home: string): string[] => PROGRAM_FOLDERS.map((folder) => join(home, folder));
  const prefixes = [...[own, ...others].map((home) => join(home, ".local")), ...searchPath().map(dirname)];
  const nodePackages = prefixes
    .map((prefix) => join(prefix, "lib", "node_modules"))
    .filter((folder, index) => index === 0 || existsSync(folder));
  return {
    HOME: own,
    ...(process.platform === "win32" && { USERPROFILE: own }),
    // The other homes come last, so that one skill's program never replaces a system program for another skill.
    PATH: [...programsOf(own), ...searchPath(), ...others.flatMap(programsOf).filter(existsSync)].join(delimiter),
    NODE_PATH: [...nodePackages, process.env.NODE_PATH].filter(Boolean).join(delimiter),
    ...(process.platform === "linux" && { NODE_OPTIONS: `--require ${JSON.stringify(nodeStartUp)}` }),
    NPM_CONFIG_PREFIX: join(own, ".local"),
    NPM_CONFIG_UPDATE_NOTIFIER: "false",
    // Otherwise npx asks the registry on every run. npm itself must see new versions, so it is left alone.
    ...(!/\bnpm\b/.test(text) && { NPM_CONFIG_PREFER_OFFLINE: "true" }),
    // Bun stops fetching a script's packages when it sees a node_modules above it, and a skill lies in the workspace.
    ...(text.includes("skills/") && { BUN_OPTIONS: "--install=fallback" }),
    PYTHONPATH: pythonFolder,
    SKILLGATE_HOMES: [own, ...others, homedir()].join(delimiter),
    PIP_DISABLE_PIP_VERSION_CHECK: "1",
    PIP_ROOT_USER_ACTION: "ignore",
    // In the sandbox the system's packages are read-only, so pip can break nothing, and installs into the home.
    ...(isConfined && { PIP_BREAK_SYSTEM_PACKAGES: "1" }),
    // The home and the workspace are separate mounts, so uv cannot link between them.
    UV_LINK_MODE: "copy",
  };
}
