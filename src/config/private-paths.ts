import { existsSync, realpathSync } from "node:fs";
import type { Config } from "./config.js";
import { settingsFileName } from "./settings-file.js";

/** skillgate's own data and settings, which no command may read. */
export function privatePathsOf({ home }: Config): string[] {
  return [home, ".env", settingsFileName].filter(existsSync).map((path) => realpathSync(path));
}
