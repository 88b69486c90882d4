import { messageOf, SkillgateError } from "../../util/errors.js";
import { Offer } from "./offer.js";
import { type Plan, propose } from "./propose.js";
import type { Outcome, Session } from "./review.js";
import { parseSource } from "./source.js";
import { refused, switchVersions } from "./switch-versions.js";

const COMMITS_SHOWN = 50;

/** With no name, every skill that is not in a rollout. Each source is fetched once. */
export async function update(session: Session, name?: string, ref?: string): Promise<Outcome[]> {
  const { library } = session;
  const bySource = new Map<string, string[]>();
  for (const each of name === undefined ? library.entries.keys() : [name]) {
    const { current, rollout } = library.entry(each);
    const key = JSON.stringify([current.source, current.ref]);
    if (rollout && !name) library.warnings.add(`${each} is in a rollout, and was left as it is.`);
    else bySource.set(key, [...(bySource.get(key) ?? []), each]);
  }
  const plans: Plan[] = [];
  for (const names of bySource.values()) plans.push(await proposeNext(session, names, ref));
  const outcomes = await switchVersions(
    session,
    plans.flatMap(({ proposals }) => proposals),
  );
  return [...outcomes, ...plans.flatMap(({ refusals }) => refusals)];
}

/** What the source of these skills, which is the same for all, has now. */
export async function proposeNext(session: Session, names: string[], ref?: string, isRollout = false): Promise<Plan> {
  const { library } = session;
  const { current } = library.entry(names[0] as string);
  try {
    const fetching = {
      ref: ref ?? current.ref,
      depth: COMMITS_SHOWN,
      home: library.config.home,
      staging: library.staging,
    };
    const offer = await Offer.open(parseSource(current.source), fetching);
    const wanted = names.map((name) => {
      const gone = { name, path: "", entries: [], fault: `${current.source} no longer has it.` };
      return offer.find(name, library.entry(name).current.path) ?? gone;
    });
    return propose(session, offer, wanted, isRollout);
  } catch (error) {
    if (!(error instanceof SkillgateError)) throw error;
    return { proposals: [], refusals: names.map((name) => refused(name, messageOf(error))) };
  }
}
