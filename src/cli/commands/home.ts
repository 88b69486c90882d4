import { Catalog } from "../../catalog/catalog.js";
import { skillKey } from "../../catalog/names.js";
import { type Config, loadConfig } from "../../config/config.js";
import { homeFor, ownerOf } from "../../thread/homes.js";
import { SkillgateError } from "../../util/errors.js";
import { count } from "../../util/format.js";
import { Home } from "../../workspace/home/home.js";
import { importInto } from "../../workspace/home/import-into.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";

interface HomeOptions extends GlobalOptions {
  user?: string;
  as?: string;
}

async function list(options: HomeOptions): Promise<void> {
  const config = loadConfig(settingsOf(options));
  const homes = [];
  for (const home of homesOf(config, options)) {
    const path = home.create();
    const { skill, origin } = home.identity;
    homes.push({ skill, origin, path, megabytes: Math.ceil(await home.megabytes()) });
  }
  const limit = config.settings.sandbox.homeMegabytes;
  const lines = homes.map(
    ({ skill, origin, path, megabytes }) =>
      `${skill} (${origin}): ${count(megabytes)} of ${count(limit)} MB\n  ${path}`,
  );
  printResult(options, { homes, limitMegabytes: limit }, () => lines.join("\n") || "No skill has a home yet.");
}

async function importFiles(options: HomeOptions, name: string, path: string): Promise<void> {
  const config = loadConfig(settingsOf(options));
  const catalog = new Catalog(config);
  const skill = catalog.get(name);
  const home = homeFor({ config, catalog }, ownerOf(options.user), skill);
  const imported = await importInto(home, path, options.as, config.settings.sandbox.homeMegabytes);
  printResult(options, { skill: skill.name, imported }, () => `${skill.name} now has a copy at ~/${imported}.`);
}

/** It goes by the stored names, so that the home of a skill that has been removed can be cleared too. */
async function clear(options: HomeOptions, name: string): Promise<void> {
  const homes = homesOf(loadConfig(settingsOf(options)), options).filter(
    ({ identity }) => identity.skill === skillKey(name),
  );
  if (homes.length === 0) throw new SkillgateError(`"${name}" has no home. To list the homes: skillgate home`);
  for (const home of homes) await home.delete();
  printResult(options, { cleared: name }, () => `Deleted the packages and settings of ${name}.`);
}

function homesOf(config: Config, { user }: HomeOptions): Home[] {
  return Home.list(config.home, ownerOf(user));
}

export default { list, import: importFiles, clear };
