// This folder is `skillgate draft`: it turns a finished thread into a skill folder.

import { existsSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { newSkill } from "../../catalog/new-skill.js";
import { nameErrors } from "../../catalog/validate/name-rules.js";
import { overlaps } from "../../catalog/validate/overlaps.js";
import { validateSkills } from "../../catalog/validate/validate-skills.js";
import type { Config } from "../../config/config.js";
import { ModelSource } from "../../models/model-source.js";
import { createRuntime, type Runtime } from "../../runtime.js";
import type { Emit } from "../../telemetry/events.js";
import { redacted } from "../../telemetry/secret-shapes.js";
import { SkillgateError, UsageError } from "../../util/errors.js";
import { isInside } from "../../util/paths.js";
import { askForWording } from "./ask-model.js";
import { type Turn, turnsOf } from "./conversation.js";
import { readFinishedThread } from "./read-thread.js";
import { evalsFile, MAX_CASE_TURNS, skillFile } from "./skill-files.js";
import { ThreadSecrets } from "./thread-secrets.js";
import { usedTools } from "./used-tools.js";

export interface Draft {
  name: string;
  /** The folder. */
  path: string;
  tools: string[];
  warnings: string[];
}

interface DraftOptions {
  thread: string;
  name?: string;
  emit: Emit;
  signal: AbortSignal;
}

/** Turns threads into skill folders, in a place where no catalog looks. */
export class Drafter {
  readonly #runtime: Runtime;
  readonly #models: ModelSource;
  readonly #folder: string;

  constructor(private readonly config: Config) {
    this.#runtime = createRuntime(config);
    this.#models = new ModelSource(config);
    this.#folder = join(config.home, "drafts");
  }

  async draft({ thread, name: given, emit, signal }: DraftOptions): Promise<Draft> {
    const [runtime, models] = [this.#runtime, this.#models];
    if (given !== undefined) this.#checkName(given);
    const messages = await readFinishedThread(runtime, models, thread);
    // First, since starting a server is what makes its keys known.
    const used = await usedTools(runtime, messages);
    const secrets = new ThreadSecrets(runtime.secrets);
    const turns = turnsOf(messages, used, runtime.catalog.view, secrets);
    const wording = await askForWording(turns, { runtime, models, secrets, emit, signal });

    const warnings = [...used.warnings, ...caseWarnings(turns)];
    const name = given?.trim().normalize("NFKC") ?? this.#freeName(wording.name, warnings);
    // This claims the folder, and its template is then replaced.
    const file = newSkill(name, this.#folder);
    const path = dirname(file);
    const files = {
      "SKILL.md": skillFile(name, wording, used, turns[0]?.prompt),
      "evals/evals.json": evalsFile(name, turns),
    };
    for (const [place, text] of Object.entries(files)) {
      writeFileSync(join(path, place), text);
      if (text.includes(redacted)) warnings.push(`What looked like a secret is ${redacted} in ${place}.`);
    }
    return { name, path, tools: [...new Set(used.names.values())], warnings: [...warnings, ...this.#review(file)] };
  }

  async close(): Promise<void> {
    await Promise.all([this.#runtime.close(), this.#models.close()]);
  }

  #checkName(name: string): void {
    const errors = nameErrors(name);
    if (errors.length) throw new UsageError(errors.join(" "));
    const holder = this.#holderOf(name);
    if (holder) throw new SkillgateError(`${holder} already exists. Choose another name.`);
  }

  #holderOf(name: string): string | undefined {
    const draft = join(this.#folder, name);
    return this.#runtime.catalog.view.find(name)?.folder ?? (existsSync(draft) ? draft : undefined);
  }

  /** Only letters and digits are taken from the model, so the name is no path. */
  #freeName(written: string, warnings: string[]): string {
    const words =
      written
        .normalize("NFKC")
        .toLowerCase()
        .match(/[\p{L}\p{N}]+/gu) ?? [];
    const stem = [...words.join("-")].slice(0, 56).join("").replace(/-$/, "");
    let name = stem;
    for (let copy = 2; this.#holderOf(name); copy++) name = `${stem}-${copy}`;
    if (name !== stem)
      warnings.push(`The name "${stem}" is taken by ${this.#holderOf(stem)}, which the draft may overlap with.`);
    return name;
  }

  #review(file: string): string[] {
    const { skills, diagnostics } = validateSkills([file], []);
    const overlapping = overlaps([...this.#runtime.catalog.skills, ...skills]).filter(([{ path }]) => path === file);
    const watched = this.config.namedFolders?.paths.filter((folder) => isInside(folder, file)) ?? [];
    return [
      ...diagnostics.map(({ message }) => message),
      ...overlapping.map(
        ([, { name, path }]) =>
          `It overlaps with "${name}" (${path}). Improve that skill, or say in each description what sets it apart.`,
      ),
      ...watched.map((folder) => `The draft lies within the skills folder ${folder}, so it may be active already.`),
    ];
  }
}

function caseWarnings(turns: Turn[]): string[] {
  const files = turns.slice(0, MAX_CASE_TURNS).flatMap((turn) => turn.files ?? []);
  return [
    ...(files.length
      ? [`The eval case needs files, which were not copied: ${files.join(", ")}. Add them to its "files".`]
      : []),
    ...(turns.length > MAX_CASE_TURNS
      ? [`The eval case has the first ${MAX_CASE_TURNS} of ${turns.length} turns.`]
      : []),
  ];
}
