// Decides which of the process's credentials a skill's code is given.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { skillKey } from "../../catalog/names.js";
import type { Skill } from "../../catalog/skill.js";
import type { Config, Environment } from "../../config/config.js";
import { holdsCredential } from "../../telemetry/secrets.js";
import { SkillgateError } from "../../util/errors.js";

/** A tool's requests must go through the proxy, even one with a login. */
const proxyVariable = /^(https?|all)_proxy$/i;

/**
 * The environment of a skill's tools module: every ordinary variable, and only the credentials that are meant for it.
 * - The operator's grant gives any credential.
 * - `requires-env` in SKILL.md gives any but the server's keys.
 * - Naming a variable in the skill's code gives any but skillgate's own keys.
 */
export function toolEnvironment(skill: Skill, config: Config): Environment {
  const granted = grantedVariables(skill, config);
  const named = wordsInCode(skill);
  const [forOperator, forDeclaration] = [serverKeys(config), ownKeys(config)];
  const isGiven = (name: string, value = ""): boolean => {
    if (granted.includes(name)) return true;
    if (forOperator.includes(name)) return false;
    if (skill.requires.env.includes(name)) return true;
    if (forDeclaration.includes(name)) return false;
    return named.has(name) || proxyVariable.test(name) || !holdsCredential(name, value);
  };
  return Object.fromEntries(Object.entries(config.env).filter(([name, value]) => isGiven(name, value)));
}

/** Says how to grant a key of skillgate's own that the skill's code names, and is not given. */
export function withheldKeysNote(skill: Skill, config: Config): string | undefined {
  const given = toolEnvironment(skill, config);
  const named = wordsInCode(skill);
  const withheld = [...serverKeys(config), ...ownKeys(config)].filter(
    (name) => config.env[name] && !given[name] && named.has(name),
  );
  return withheld.length > 0 ? howToGrant([...new Set(withheld)], skill) : undefined;
}

/** A skill's mcp.json may name any variable but the server's keys, which only the operator can grant. */
export function checkServerVariables(skill: Skill, config: Config): void {
  const references = JSON.stringify(skill.servers).match(/\$\{[^}]*/g) ?? [];
  const named = references.flatMap((reference) => reference.toUpperCase().split(/\W+/));
  const withheld = serverKeys(config).filter(
    (name) => config.env[name] && named.includes(name) && !grantedVariables(skill, config).includes(name),
  );
  if (withheld.length > 0) throw new SkillgateError(howToGrant(withheld, skill));
}

/** These open every user's threads. Outside `serve`, DATABASE_URL is often a project's own database. */
function serverKeys({ eventDatabase }: Config): string[] {
  return ["SKILLGATE_API_KEYS", "SKILLGATE_SECRET", ...(eventDatabase ? ["DATABASE_URL"] : [])];
}

/** The other keys that skillgate itself, or the libraries under it, may use. */
function ownKeys({ settings, env }: Config): string[] {
  const modelKeys = [settings.fallbackModel, settings.embeddings].flatMap((model) =>
    typeof model === "object" && "apiKeyVariable" in model ? (model.apiKeyVariable ?? []) : [],
  );
  const prefixed = Object.keys(env).filter(
    (name) => /^(SKILLGATE|LANGSMITH|LANGCHAIN)_/.test(name) && holdsCredential(name, env[name] ?? ""),
  );
  return ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "DATABASE_URL", ...modelKeys, ...prefixed];
}

function grantedVariables({ name }: Skill, { settings }: Config): string[] {
  return Object.entries(settings.skillSettings).flatMap(([granted, { env = [] }]) =>
    skillKey(granted) === skillKey(name) ? env : [],
  );
}

/** The words in the tools module and in the skill's other modules, which trust covers too. */
function wordsInCode({ toolsModule, code, folder }: Skill): Set<string> {
  const modules = code.files.filter((file) => /\.[cm]?[jt]s$/.test(file)).map((file) => join(folder, file));
  const sources = [toolsModule?.source, ...modules.filter(existsSync).map((file) => readFileSync(file, "utf8"))];
  return new Set(sources.join("\n").match(/\w+/g));
}

function howToGrant(names: string[], skill: Skill): string {
  return `skillgate keeps ${names.join(" and ")} to itself. The operator can grant it with skillSettings.${skill.name}.env in skillgate.yaml.`;
}
