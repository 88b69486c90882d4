import type { Toolbox } from "../../tools/sources/skill-code.js";
import type { Session } from "./session.js";

const EVERY_MILLISECONDS = 1000;

/** No model step makes us look at the disk, so a timer does. Gives the function that stops it. */
export function watchSkills(toolbox: Toolbox, sessions: () => Session[]): () => void {
  const look = async (): Promise<void> => {
    toolbox.catalog.refresh();
    for (const report of toolbox.takeReports()) console.error(report);
    await Promise.all(sessions().map((session) => session.lookForEdits()));
  };
  const timer = setInterval(() => look().catch((error) => toolbox.log.warn(error)), EVERY_MILLISECONDS).unref();
  return () => clearInterval(timer);
}
