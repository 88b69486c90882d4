import { Catalog } from "../../catalog/catalog.js";
import { skillKey } from "../../catalog/names.js";
import { loadConfig } from "../../config/config.js";
import { eventSource, parseSince } from "../../telemetry/stats/event-source.js";
import { Tally } from "../../telemetry/stats/tally.js";
import { readTraces } from "../../telemetry/stats/traces.js";
import { type GlobalOptions, printResult, settingsOf, writeReport } from "../options.js";
import { describeStats } from "../terminal/stats-text.js";

type StatsOptions = GlobalOptions & { since?: string; local?: boolean; html?: string | true };

export default async function statsCommand(options: StatsOptions, name?: string): Promise<void> {
  const since = options.since === undefined ? undefined : parseSince(options.since);
  const config = loadConfig(settingsOf(options));
  const source = eventSource(config, { isLocal: options.local, warn: console.error });
  const isNamed = (other = ""): boolean => skillKey(other) === skillKey(name ?? other);
  const tally = new Tally((event) => isNamed("skill" in event ? event.skill : ""));
  await source({ since, omitTexts: true }, (event) => tally.add(event));
  const catalog = new Catalog(config);
  const stats = { since, ...tally.stats(catalog.skills.map((skill) => skill.name)) };
  for (const skill of stats.skills)
    for (const figures of skill.versions) figures.side = catalog.rollouts.sideOf(skill.name, figures.version);
  if (name !== undefined) {
    stats.skills = stats.skills.filter((skill) => isNamed(skill.name));
    // A skill that has been removed still has its figures; an unknown name is an error.
    if (!stats.skills.length) catalog.get(name);
    stats.neverUsed = stats.neverUsed.filter((skill) => isNamed(skill));
    stats.loadedNotUsed = stats.loadedNotUsed.filter((skill) => isNamed(skill.name));
    stats.mistaken = stats.mistaken.filter(({ loaded, used }) => isNamed(loaded) || isNamed(used));
    stats.unmatched = [];
  }
  printResult(options, stats, () => describeStats(stats, name !== undefined));
  if (!config.settings.log.enabled) console.error("The log is off (log.enabled), so nothing new is counted.");
  if (options.html) {
    const { statsPage } = await import("../../authoring/report/stats-page.js");
    const failures = (await readTraces(source, stats.failedTraces)).reverse();
    writeReport(options.html === true ? "skillgate-stats.html" : options.html, statsPage(stats, failures));
  }
}
