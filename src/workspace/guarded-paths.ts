// Which paths of a user's own folder need more care than the rest: those that hold keys, and those that a program
// outside the sandbox will later run. Letter case is ignored, as macOS and Windows ignore it.
import { readFileSync, statSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { entriesOf } from "./sandbox/host-paths.js";

const SECRET_FOLDER = /(^|\/)\.(ssh|aws|gnupg|kube)(\/|$)/i;
const ENV_FILE = /(^|\/)\.(env([._~-][^/]*)?|envrc|dev\.vars)$|\.env$/i;
const EXAMPLE = /(^|[/._-])(example|sample|template|dist)(\.env)?$/i;
const KEY_FILE =
  /(^|\/)(id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]+)?|\.(netrc|pypirc|pgpass|git-credentials)|credentials\.json|[^/]+\.(p12|pfx|jks|keystore|ppk|tfstate(\.backup)?))$/i;
/** These are as often a certificate, a Keynote file or plain settings, so their content decides. */
const POSSIBLE_KEY_FILE = /(^|\/)\.npmrc$|\.(pem|key)$/i;
const KEY_CONTENT = /PRIVATE KEY|_(auth|authToken|password)\s*=\s*[^$\s]|^[\w+/=-]{16,}\s*$/;
const MAX_KEY_BYTES = 100_000;

const RUNS_OUTSIDE =
  /(^|\/)(\.git|\.husky|\.githooks|\.pre-commit-config\.yaml|\.?lefthook\.ya?ml|skillgate\.yaml|\.mcp\.json|\.vscode\/tasks\.json|\.claude\/settings(\.local)?\.json)(\/|$)/i;
const GIT_CONTROL = /^(config|config\.worktree|commondir|hooks)$/i;
const SKILL_FILE = /^SKILL\.md$/i;
const SKILL_CODE = /^(mcp\.json|tools\.(ts|js|mjs))$/i;
/** Installed packages are too many to visit, and their test keys are nobody's secret. */
const PACKAGES = /^(node_modules|site-packages|__pycache__)$/;

const slashed = (root: string, path: string): string => relative(root, path).replaceAll(sep, "/");

/** Whether keys are kept, by custom, at this full path below `root`. */
export function holdsKeys(root: string, path: string, name = slashed(root, path)): boolean {
  if (SECRET_FOLDER.test(name) || KEY_FILE.test(name)) return true;
  const isEnvFile = ENV_FILE.test(name) && !EXAMPLE.test(name);
  if (!isEnvFile && !POSSIBLE_KEY_FILE.test(name)) return false;
  try {
    const stats = statSync(path);
    // A Python project's .env may be a folder.
    return (
      stats.isFile() && (isEnvFile || (stats.size < MAX_KEY_BYTES && KEY_CONTENT.test(readFileSync(path, "latin1"))))
    );
  } catch {
    return isEnvFile;
  }
}

/** Whether a file at this full path, which need not exist, would be run by git, skillgate, an editor or another agent. */
export function wouldRunOutside(root: string, path: string): boolean {
  if (RUNS_OUTSIDE.test(slashed(root, path))) return true;
  const names = entriesOf(join(path, "..")).map(({ name }) => name);
  return isSkillWithCode([...names, slashed(join(path, ".."), path)]);
}

function isSkillWithCode(names: string[]): boolean {
  return names.some((name) => SKILL_FILE.test(name)) && names.some((name) => SKILL_CODE.test(name));
}

export interface GuardedPaths {
  secrets: string[];
  /** Files and folders that something outside the sandbox runs. */
  code: string[];
  /** The folders of skills that bring code, all of which that code may import. */
  skills: string[];
  /** Files that would be a skill with code, if the other half lay beside them. */
  halves: string[];
}

/** Finds the guarded paths that exist below `root`, in nested repositories too. It reads names, and follows no link. */
export function findGuardedPaths(root: string): GuardedPaths {
  const found: GuardedPaths = { secrets: [], code: [], skills: [], halves: [] };
  const visit = (folder: string, prefix: string, isInGit: boolean): void => {
    const entries = entriesOf(folder);
    const names = entries.map(({ name }) => name);
    // Git takes any folder of this shape for a repository, whatever its name.
    const isGit =
      /(^|\/)\.git\/$/i.test(prefix) ||
      (names.includes("HEAD") &&
        (names.includes("commondir") || (names.includes("objects") && names.includes("refs"))));
    const isSkill = isSkillWithCode(names);
    if (isSkill && prefix) found.skills.push(folder);
    for (const entry of entries) {
      const [path, name] = [folder + sep + entry.name, prefix + entry.name];
      const isGitFolder = entry.isDirectory() && /^\.git$/i.test(entry.name);
      if (isGit && GIT_CONTROL.test(entry.name)) {
        const hooks = entriesOf(path).filter((hook) => !hook.name.endsWith(".sample"));
        found.code.push(path, ...hooks.map((hook) => join(path, hook.name)));
      } else if (isGit || isInGit) {
        if (entry.isDirectory() && (!isGit || /^(modules|worktrees)$/.test(entry.name))) visit(path, `${name}/`, true);
      } else if (holdsKeys(root, path, name)) found.secrets.push(path);
      else if (SKILL_CODE.test(entry.name) || SKILL_FILE.test(entry.name))
        found[isSkill ? "code" : "halves"].push(path);
      else if (!isGitFolder && RUNS_OUTSIDE.test(name)) found.code.push(path);
      else if (entry.isDirectory() && !PACKAGES.test(entry.name)) visit(path, `${name}/`, false);
    }
  };
  visit(root, "", false);
  return found;
}
