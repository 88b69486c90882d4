import type { Runtime } from "../../runtime.js";
import type { Session } from "./session.js";

const EVERY_MILLISECONDS = 1000;

/** No model step makes us look at the disk, so a timer does. Gives the function that stops it. */
export function watchSkills(runtime: Runtime, sessions: () => Session[]): () => void {
  const look = async (): Promise<void> => {
    runtime.catalog.refresh();
    for (const report of runtime.takeNewProblems()) console.error(report);
    await Promise.all(sessions().map((session) => session.lookForEdits()));
  };
  const timer = setInterval(() => look().catch((error) => runtime.events.log.warn(error)), EVERY_MILLISECONDS).unref();
  return () => clearInterval(timer);
}
