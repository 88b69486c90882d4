// config/ combines options, environment variables, .env and skillgate.yaml into one checked `Config`, and records what
// a person has trusted. settings.ts lists every setting with its default.

import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, relative, resolve } from "node:path";
import { parse as parseDotenv } from "dotenv";
import envPaths from "env-paths";
import { z } from "zod";
import { messageOf, UsageError } from "../util/errors.js";
import { isInside } from "../util/paths.js";
import { decodeText } from "../util/text.js";
import { parseSettings, type Settings, type SettingsInput } from "./settings.js";
import { harmlessSettings, mergeSettings, readSettingsFile } from "./settings-file.js";
import { TrustStore } from "./trust-store.js";

export type Environment = Record<string, string | undefined>;

export interface ConfigInput extends SettingsInput {
  /** A folder of yours to use as the workspace. It is no setting, so that no file can name one. */
  dir?: string;
}

export interface Config {
  settings: Settings;
  /** The process's environment over `.env`. `process.env` itself is never changed. */
  env: Environment;
  /** Skill folders that replace the default ones. They are trusted unless a file in the working folder named them. */
  namedFolders?: { paths: string[]; isTrusted: boolean };
  home: string;
  /** The folder that holds `workspaces`. */
  workspaceHome: string;
  /** The real path of the user's folder, if that is every thread's workspace. */
  dir?: string;
  /**
   * Overrides the rollout percentages, for evals: every thread gets the next version of these installed skills, and the
   * current version of the others.
   */
  nextForAll?: string[];
  /** The database that holds the log, under `serve`. */
  eventDatabase?: string;
  /** The largest workspace file that outlasts a turn, under `serve`. */
  maxFileBytes?: number;
  cacheFolder: string;
  trust: TrustStore;
  /** Settings in the working folder that do not count until a person trusts their file. */
  withheld?: { path: string; keys: string[] };
}

// These variables are ignored in .env, because they would make any program that a trusted skill starts load other code.
const loaderVariable =
  /^((NODE|LD|DYLD|JITI|BABEL|NPM_CONFIG|UV|PIP|GIT|OPENSSL|JAVA)_|PYTHON|PERL|RUBY|(BASH_)?ENV$|PATH$)/i;

/**
 * Reads the settings and the environment. The working folder may be someone else's, so nothing in it decides what is
 * trusted.
 */
export function loadConfig({ dir, ...options }: ConfigInput = {}): Config {
  parseSettings(options, "options");
  const dotenv = readDotenv();
  const env = { ...dotenv, ...withoutEmpty(process.env) };
  // `langgraphjs dev` copies .env into the environment, so an equal value counts as coming from there.
  const ownVariable = (name: string): string | undefined => (env[name] === dotenv[name] ? undefined : env[name]);

  const platform = envPaths("skillgate", { suffix: "" });
  const operatorHome = resolve(options.home ?? ownVariable("SKILLGATE_HOME") ?? platform.data);
  const trust = new TrustStore(operatorHome);
  const operatorFile = readSettingsFile(operatorHome);
  const projectFile = operatorHome === process.cwd() ? undefined : readSettingsFile(process.cwd());
  const isProjectTrusted = projectFile !== undefined && trust.has(projectFile);
  const { harmless, withheld } = harmlessSettings(projectFile?.settings ?? {});
  const project = isProjectTrusted ? projectFile.settings : harmless;
  const fromVariables = {
    contextTokens: env.SKILLGATE_CONTEXT_TOKENS ? Number(env.SKILLGATE_CONTEXT_TOKENS) : undefined,
    smallModel: switchFrom("SKILLGATE_SMALL_MODEL", env),
    embeddings: embeddingsFrom(env.SKILLGATE_EMBEDDINGS),
    fallbackModel: env.SKILLGATE_FALLBACK_MODEL ? { model: env.SKILLGATE_FALLBACK_MODEL } : undefined,
  };
  parseSettings(fromVariables, "SKILLGATE_CONTEXT_TOKENS");
  const settings = parseSettings(mergeSettings(operatorFile?.settings, project, fromVariables, options), "settings");

  const namedFolders =
    named(options.skills, true) ??
    named(env.SKILLGATE_SKILLS?.split(delimiter), ownVariable("SKILLGATE_SKILLS") !== undefined) ??
    named(project.skills, isProjectTrusted) ??
    named(operatorFile?.settings.skills, true);
  const home = resolve(options.home ?? env.SKILLGATE_HOME ?? settings.home ?? platform.data);
  return {
    settings,
    env,
    namedFolders,
    home,
    workspaceHome: home,
    dir: dir === undefined ? undefined : usersFolderAt(dir, home),
    cacheFolder: platform.cache,
    trust,
    withheld:
      projectFile && !isProjectTrusted && withheld.length ? { path: projectFile.path, keys: withheld } : undefined,
  };
}

/**
 * For the command, which owns its process: proxy variables in .env then reach every request, and programs such as git.
 */
export function adoptDotenvProxies(): void {
  const isSet = (name: string): boolean => Boolean(process.env[name.toLowerCase()] || process.env[name.toUpperCase()]);
  const proxies = Object.entries(readDotenv()).filter(([name]) => /^(https?|no)_proxy$/i.test(name) && !isSet(name));
  Object.assign(process.env, Object.fromEntries(proxies));
}

function switchFrom(name: string, env: Environment): boolean | undefined {
  const parsed = z.stringbool().optional().safeParse(env[name]?.trim());
  if (!parsed.success) throw new UsageError(`${name} must be true or false.`);
  return parsed.data;
}

function embeddingsFrom(value: string | undefined): SettingsInput["embeddings"] {
  if (value === undefined || value === "local") return value;
  return value === "off" ? false : { model: value };
}

function named(folders: string[] | undefined, isTrusted: boolean): Config["namedFolders"] {
  const paths = folders?.filter(Boolean).map((folder) => resolve(folder));
  const missing = paths?.find((path) => !existsSync(path) || !statSync(path).isDirectory());
  if (missing) throw new UsageError(`There is no skills folder ${missing}.`);
  return paths && { paths, isTrusted };
}

function usersFolderAt(dir: string, home: string): string {
  if (!existsSync(dir) || !statSync(dir).isDirectory()) throw new UsageError(`There is no folder ${dir}.`);
  const real = realpathSync(dir);
  const [personal, ours] = [homedir(), home].map((path) => (existsSync(path) ? realpathSync(path) : path)) as [
    string,
    string,
  ];
  // A home folder is full of keys and start-up scripts, under more names than can be guarded.
  if (isInside(real, personal)) throw new UsageError(`${real} holds your whole home folder. Give a project's folder.`);
  const isKeyFolder = /^\.(ssh|gnupg|aws|azure|kube|docker)([\\/]|$)|^\.config([\\/](gh|gcloud))?$/;
  if (isKeyFolder.test(relative(personal, real)))
    throw new UsageError(`${real} is where keys are kept. Give a project's folder.`);
  if (real === ours || isInside(join(ours, "workspaces"), real)) {
    throw new UsageError(`${real} holds skillgate's own data. Give a project's folder.`);
  }
  return real;
}

function readDotenv(): Environment {
  // A Python project's .env may be a folder.
  if (!statSync(".env", { throwIfNoEntry: false })?.isFile()) return {};
  try {
    const variables = Object.entries(parseDotenv(decodeText(readFileSync(".env"))));
    return withoutEmpty(Object.fromEntries(variables.filter(([name]) => !loaderVariable.test(name))));
  } catch (error) {
    throw new UsageError(`${resolve(".env")}: ${messageOf(error)}`);
  }
}

// `KEY=` in a copied .env.example means "not set".
function withoutEmpty(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([, value]) => value));
}
