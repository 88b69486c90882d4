import { basename, dirname, resolve } from "node:path";
import { Catalog } from "../../catalog/catalog.js";
import { describeCode } from "../../catalog/code.js";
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
