import { existsSync, readFileSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { parse as parseDotenv } from "dotenv";
import envPaths from "env-paths";
import { UsageError } from "./errors.js";
import { parseSettings, type Settings, type SettingsInput } from "./settings.js";

export type Environment = Record<string, string | undefined>;

export interface Config {
  settings: Settings;
  /** The process's environment over `.env`. `process.env` itself is never changed. */
  env: Environment;
  /** Folders that the operator named; none means the default places. */
  skillFolders: string[];
  home: string;
  cacheFolder: string;
}

export function loadConfig(options: SettingsInput = {}): Config {
  const settings = parseSettings(options, "options");
  const env = { ...withoutEmpty(readDotenv()), ...withoutEmpty(process.env) };
  const platform = envPaths("skillgate", { suffix: "" });
  const skillFolders = (settings.skills ?? env.SKILLGATE_SKILLS?.split(delimiter).filter(Boolean) ?? []).map((folder) =>
    resolve(folder),
  );
  const missing = skillFolders.find((folder) => !existsSync(folder));
  if (missing) throw new UsageError(`The skills folder ${missing} does not exist.`);
  return {
    settings,
    env,
    skillFolders,
    home: resolve(settings.home ?? env.SKILLGATE_HOME ?? platform.data),
    cacheFolder: platform.cache,
  };
}

function readDotenv(): Environment {
  return existsSync(".env") ? parseDotenv(readFileSync(".env")) : {};
}

// `KEY=` in a copied .env.example means "not set".
function withoutEmpty(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([, value]) => value));
}
