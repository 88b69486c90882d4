import type { Catalog } from "../../catalog/catalog.js";
import { describeCode, hasOwnTools, trustableOf } from "../../catalog/code.js";
import type { Skill } from "../../catalog/skill.js";

/** Asks a person whether a skill's code may run. `details` has the commands, URLs and variables that it would use. */
export type ConfirmTrust = (request: { skill: string; folder: string; details: string[] }) => Promise<boolean>;

/** Decides whether a skill's code may run, asking once for each version where there is someone to ask. */
export class TrustGate {
  confirm: ConfirmTrust | undefined;
  readonly #asked = new Set<string>();
  #lastQuestion: Promise<unknown> = Promise.resolve();

  constructor(private readonly catalog: Catalog) {}

  async allows(skill: Skill): Promise<boolean> {
    if (this.catalog.isTrusted(skill)) return true;
    if (!this.confirm || !hasOwnTools(skill)) return false;
    // One question at a time.
    const answered = Promise.allSettled([this.#lastQuestion]).then(() => this.#ask(skill));
    this.#lastQuestion = answered;
    await answered;
    return this.catalog.isTrusted(skill);
  }

  async #ask(skill: Skill): Promise<void> {
    const version = JSON.stringify(trustableOf(skill));
    if (this.#asked.has(version)) return;
    const isTrusted = await this.confirm?.({ skill: skill.name, folder: skill.folder, details: describeCode(skill) });
    this.#asked.add(version);
    if (isTrusted) this.catalog.trust(skill);
  }
}
