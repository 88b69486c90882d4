import type { Config } from "../../config/config.js";
import type { AgentEvent } from "../events.js";
import { readLogFiles } from "./file-events.js";
import { QUALITY_WITH_NO_HISTORY, Tally } from "./tally.js";

// A few thousand events are quick to read, and a skill that has been fixed soon recovers its score.
const filter = { omitTexts: true, latest: { bytes: 2 ** 21, rows: 4000 } };
const CACHE_MILLISECONDS = 60_000;

/** Skills' quality scores over the latest events. Only the first reading is waited for. */
export class RecentQuality {
  #scores: Promise<Map<string, number>> | undefined;
  #readAt = 0;

  constructor(private readonly config: Config) {}

  async scores(): Promise<(skill: string) => number> {
    if (!this.#scores || Date.now() - this.#readAt > CACHE_MILLISECONDS) {
      this.#readAt = Date.now();
      // A log that cannot be read must not fail a search; `stats` names the cause.
      const reading = this.#read().catch(() => new Map<string, number>());
      this.#scores ??= reading;
      void reading.then(() => {
        this.#scores = reading;
      });
    }
    const scores = await this.#scores;
    return (skill) => scores.get(skill) ?? QUALITY_WITH_NO_HISTORY;
  }

  async #read(): Promise<Map<string, number>> {
    const { home, settings, eventDatabase } = this.config;
    const tally = new Tally();
    const add = (event: AgentEvent): void => tally.add(event);
    if (eventDatabase) await (await import("./database-events.js")).readDatabase(eventDatabase, filter, add);
    else if (settings.log.enabled) await readLogFiles(home, filter, add);
    return new Map(tally.stats([]).skills.map(({ name, quality }) => [name, quality]));
  }
}
