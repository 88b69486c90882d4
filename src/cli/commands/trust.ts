import { basename, dirname, resolve } from "node:path";
import { Catalog } from "../../catalog/catalog.js";
import { describeCode, needsTrust } from "../../catalog/code.js";
import { skillKey } from "../../catalog/names.js";
import { pluginMeant } from "../../catalog/plugins.js";
import { type Config, loadConfig } from "../../config/config.js";
import { readSettingsFile, settingsFileName } from "../../config/settings-file.js";
import { SkillgateError } from "../../util/errors.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";

type Trusted = { path: string; details: string[] };

export default async function trust(options: GlobalOptions, name: string): Promise<void> {
  const config = loadConfig(settingsOf(options));
  const { path, details } =
    basename(name) === settingsFileName ? trustSettings(config, name) : trustSkill(config, name);
  printResult(options, { name, path, details }, () =>
    [`Trusted ${path} until its code changes.`, ...details].join("\n  "),
  );
}

function trustSkill(config: Config, name: string): Trusted {
  const catalog = new Catalog(config);
  const exact = catalog.skills.find((skill) => skillKey(skill.name) === skillKey(name));
  const plugin = pluginMeant(name, exact && !catalog.releaseOf(exact)?.plugin?.kind);
  const members = catalog.skills.filter((skill) => plugin && catalog.releaseOf(skill)?.plugin?.name === plugin);
  if (members.length > 0) {
    const withCode = members.filter(needsTrust);
    for (const skill of withCode) catalog.trust(skill);
    const details = withCode.flatMap((skill) => describeCode(skill).map((line) => `${skill.name}: ${line}`));
    return { path: `the plugin ${plugin}`, details };
  }
  const next = catalog.rollouts.nextOf({ name });
  const skill = catalog.find(name) ?? next ?? catalog.get(name);
  catalog.trust(skill);
  const details = describeCode(skill);
  if (next && next !== skill) {
    catalog.trust(next);
    details.push(`Also the version that is being rolled out, ${next.folder}`, ...describeCode(next));
  }
  return { path: skill.folder, details };
}

function trustSettings(config: Config, path: string): Trusted {
  const file = readSettingsFile(dirname(resolve(path)));
  if (!file) throw new SkillgateError(`There is no ${resolve(path)}.`);
  config.trust.add({ path: file.path, fingerprint: file.fingerprint });
  return { path: file.path, details: file.text.trim().split(/\r?\n/) };
}
