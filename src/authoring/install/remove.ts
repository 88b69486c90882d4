import { releasesInUse } from "./library.js";
import { dependencyCheck } from "./neighbours.js";
import { type Outcome, objectionToEdits, type Session } from "./review.js";
import { refused } from "./switch-versions.js";

export async function remove(session: Session, name: string): Promise<Outcome[]> {
  const { library, force } = session;
  const entry = library.entry(name);
  const objection = objectionToEdits(session, name, releasesInUse(entry));
  if (objection) return [refused(name, objection)];
  const rest = new Map([...library.entries].filter(([other]) => other !== name));
  for (const { message, involved } of dependencyCheck(library)(rest).values()) {
    if (!force) return [refused(name, `"${involved[0]?.name}" needs it. --force removes it all the same.`)];
    library.warnings.add(message);
  }
  library.save(rest);
  library.discard(name);
  return [{ name, status: "removed", ...entry.current }];
}
