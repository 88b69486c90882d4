import { Catalog } from "../../catalog/catalog.js";
import { unsupportedConventions } from "../../catalog/conventions/unsupported.js";
import { directDependencies } from "../../catalog/dependencies.js";
import { skillKey } from "../../catalog/names.js";
import type { Skill } from "../../catalog/skill.js";
import { versionOf } from "../../catalog/version.js";
import { loadConfig } from "../../config/config.js";
import { homeFor, ownerOf } from "../../thread/homes.js";
import { installAdvice, Requirements } from "../../tools/requirements.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";
import { unsupportedLines } from "../terminal/install-text.js";
import { plain } from "../terminal/plain.js";
import { formatTable, treeRows } from "../terminal/table.js";

export default async function list(options: GlobalOptions & { tag?: string[] }): Promise<void> {
  const config = loadConfig(settingsOf(options));
  const catalog = new Catalog(config);
  const requirements = new Requirements(config, catalog, (skill) => homeFor({ config, catalog }, ownerOf(), skill));
  const dependenciesOf = (skill: Skill): Skill[] => directDependencies(skill, (name) => catalog.find(name));
  const hasTags = ({ tags }: Skill): boolean =>
    (options.tag ?? []).every((tag) => tags.map(skillKey).includes(skillKey(tag)));
  const skills = catalog.skills.filter(hasTags);
  const { diagnostics } = catalog;

  const rolloutOf = (skill: Skill): { version: string; percent?: number; trusted: boolean } | undefined => {
    const next = catalog.rollouts.nextOf(skill);
    return (
      next && {
        version: versionOf(next).version,
        percent: catalog.rollouts.bringing(next)?.percent,
        trusted: catalog.isTrusted(next),
      }
    );
  };
  const installedId = (skill: Skill): string | undefined => catalog.releaseOf(skill) && versionOf(skill).version;
  const summary = (skill: Skill): object => {
    const { name, description, path, version, tags, always, userOnly, allowedTools } = skill;
    return {
      ...{ name, description, path, version, tags, always, userOnly, allowedTools },
      dependencies: dependenciesOf(skill).map((dependency) => dependency.name),
      missing: requirements.missing(skill),
      install: requirements.installCommands(skill),
      unsupported: unsupportedConventions(skill),
      trusted: catalog.isTrusted(skill),
      installed: catalog.releaseOf(skill) !== undefined,
      plugin: catalog.releaseOf(skill)?.plugin?.name,
      versionId: installedId(skill),
      rollout: rolloutOf(skill),
    };
  };
  const rowsOf = (skill: Skill): string[][] => {
    const missing = requirements.missing(skill);
    const rollout = rolloutOf(skill);
    return [
      [[skill.name, installedId(skill) ?? skill.version].filter(Boolean).join(" "), skill.description],
      ...(rollout ? [["", `Rolling out: ${rollout.version} to ${rollout.percent}% of threads`]] : []),
      ...(missing.length ? [["", `Missing: ${missing.join(", ")}`]] : []),
      ...requirements.installCommands(skill).map((way) => ["", installAdvice(way)]),
      ...(catalog.awaitsTrust(skill) || rollout?.trusted === false
        ? [["", `Not trusted: skillgate trust ${skillKey(skill.name)}`]]
        : []),
      ...treeRows(skill, dependenciesOf).map(({ branch, node }) => [`${branch}${node.name}`, ""]),
    ];
  };
  printResult(options, options.json && { skills: skills.map(summary), diagnostics }, () =>
    skills.length ? formatTable(skills.flatMap(rowsOf)) : "No skills found.",
  );
  if (options.json) return;
  for (const { path, severity, message } of diagnostics) console.error(plain(`${severity}: ${path}: ${message}`));
  const lacking = skills.map((skill) => ({ name: skill.name, unsupported: unsupportedConventions(skill) }));
  for (const line of unsupportedLines(lacking)) console.error(plain(`warning: ${line}`));
}
