import { mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { skillKey } from "../catalog/names.js";
import { scriptNeeds } from "../catalog/script-needs.js";
import type { Skill } from "../catalog/skill.js";
import { scriptsOf } from "../catalog/wants-shell.js";
import type { Config } from "../config/config.js";
import { privatePathsOf } from "../config/private-paths.js";
import { SkillgateError } from "../util/errors.js";
import { Home } from "../workspace/home/home.js";
import { runInHome } from "../workspace/home/run-in-home.js";
import { packageFoldersOf } from "../workspace/home/skill-packages.js";
import type { CommandResult } from "../workspace/sandbox/command.js";
import { sandboxStatus } from "../workspace/sandbox/sandbox.js";
import { homeFor, ownerOfThread } from "./homes.js";
import type { ThreadSkills } from "./thread-skills.js";

const CHECK_SECONDS = 20;

// The scripts are parsed and never imported, and looking for a top-level module does not run it.
const FIND_PYTHON_MODULES = `import ast, importlib.util, json, sys
needs = json.load(open("needs.json"))
own = {part.split(".")[0] for file in needs["files"] for part in file.split("/")}

def gives_up(handler):
    return any(isinstance(node, ast.Raise) or "exit" in (getattr(node, "attr", ""), getattr(node, "id", ""))
               for node in ast.walk(handler))

def imports(node):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.level == 0:
        yield node.module
    elif isinstance(node, ast.Try) and node.handlers and not any(map(gives_up, node.handlers)):
        return  # The script can do without these.
    for child in ast.iter_child_nodes(node):
        yield from imports(child)

for file in needs["pythonScripts"]:
    try:
        tree = ast.parse(open(needs["folder"] + "/" + file, "rb").read())
    except (SyntaxError, ValueError):
        print("missing a Python that can parse " + file)
        continue
    for name in {name.split(".")[0] for name in imports(tree)} - own - set(getattr(sys, "stdlib_module_names", [])):
        if name not in sys.modules and importlib.util.find_spec(name) is None:
            print("missing Python module " + name)
`;

const FIND_NODE_PACKAGES = `const { folder, nodePackages } = require("./needs.json");
for (const [name, script] of nodePackages) {
  const places = require("module").createRequire(path.resolve(folder, script)).resolve.paths(name) ?? [];
  if (!places.some((place) => fs.existsSync(path.join(place, name)))) console.log("missing Node package " + name);
}`;

interface CheckOptions {
  config: Config;
  /** What is installed here counts as present. */
  home: Home;
  signal?: AbortSignal;
}

/**
 * Tells the model what newly loaded skills lack. Skills assume the packages of the machine that they were written on, and
 * without this the model would learn of them one failed command at a time.
 */
export async function missingNotes(thread: ThreadSkills, names: readonly string[]): Promise<string[]> {
  const { services, options } = thread;
  const noteFor = async (skill: Skill): Promise<string[]> => {
    // Nobody has approved the check, and it may start programs of the skill's home, so it only runs confined.
    if (scriptsOf(skill).length === 0 || !(await sandboxStatus()).ok) return [];
    const home = homeFor(services, ownerOfThread(thread), skill);
    // The note is only advice, so a check that fails must not fail the load. `doctor` reports such a failure.
    const missing = await missingForScripts(skill, { config: services.config, home, signal: options.signal }).catch(
      () => [],
    );
    if (missing.length === 0) return [];
    return [
      `The scripts of "${skill.name}" use these, which are not installed: ${missing.join(", ")}. Install those that you need before you use them.`,
    ];
  };
  return (await Promise.all(thread.skillsNamed(names).map(noteFor))).flat();
}

/** Names the programs, Python modules and Node packages that the skill's scripts would not find in the sandbox. */
export async function missingForScripts(skill: Skill, options: CheckOptions): Promise<string[]> {
  const needs = scriptNeeds(skill);
  const { programs, pythonScripts, nodePackages } = needs;
  // The check is written for a POSIX shell.
  if (process.platform === "win32" || programs.length + nodePackages.length === 0) return [];
  const runIfPresent = (program: string, args: string): string =>
    `if command -v ${program} >/dev/null; then ${program} ${args}; else echo missing program ${program}; fi`;
  const text = [
    "set -e",
    ...programs.map((name) => `command -v ${name} >/dev/null || echo missing program ${name}`),
    pythonScripts.length ? runIfPresent("python3", `-c '${FIND_PYTHON_MODULES}'`) : "",
    nodePackages.length ? runIfPresent("node", `-e '${FIND_NODE_PACKAGES}'`) : "",
  ].join("\n");
  const data = { ...needs, files: skill.files, folder: `skills/${skillKey(skill.name)}` };
  const { status, output } = await runCheck(text, skill, data, options);
  if (status !== 0)
    throw new SkillgateError(`Its scripts could not be checked: ${output.trim() || `status ${status}`}`);
  return [...new Set(output.match(/(?<=^missing ).*/gm))].sort();
}

/** The check has a workspace and a home of its own, and can only read the skill's real home. */
async function runCheck(text: string, skill: Skill, data: object, options: CheckOptions): Promise<CommandResult> {
  const { config, home, signal = new AbortController().signal } = options;
  const { homeMegabytes, memoryMegabytes } = config.settings.sandbox;
  const workspace = await realpath(await mkdtemp(join(tmpdir(), "skillgate-check-")));
  try {
    await writeFile(join(workspace, "needs.json"), JSON.stringify(data));
    const command = {
      ...{ text, workspace, privatePaths: privatePathsOf(config), network: false, env: {}, signal },
      skills: [{ name: skillKey(skill.name), folder: skill.folder }],
      timeoutSeconds: CHECK_SECONDS,
      memoryMegabytes,
    };
    return await runInHome(command, {
      own: new Home(workspace, { owner: "doctor", skill: "doctor", origin: "" }),
      others: [home],
      packageFolders: packageFoldersOf(skill, home),
      megabytes: homeMegabytes,
    });
  } finally {
    await rm(workspace, { recursive: true, force: true, maxRetries: 3 });
  }
}
