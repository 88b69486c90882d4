import type { Catalog } from "../catalog/catalog.js";
import { skillKey } from "../catalog/names.js";
import type { Skill } from "../catalog/skill.js";
import type { Config } from "../config/config.js";
import { Home } from "../workspace/home/home.js";
import type { ThreadSkills } from "./thread-skills.js";

/** The owner of a user's homes. The user of `chat`, `run` and `call` is "local". */
export function ownerOf(userId = "local"): string {
  return `user:${userId}`;
}

/** Where the host names no user, a thread's homes and saved results are its own. */
export function ownerOfThread({ options: { id, userId } }: ThreadSkills): string {
  return userId ? ownerOf(userId) : `thread:${id}`;
}

/** An installed skill goes by its source, since each version has a folder of its own. Any other goes by its folder. */
export function homeFor({ config, catalog }: { config: Config; catalog: Catalog }, owner: string, skill: Skill): Home {
  const origin = catalog.releaseOf(skill)?.source ?? skill.folder;
  return new Home(config.home, { owner, skill: skillKey(skill.name), origin });
}
