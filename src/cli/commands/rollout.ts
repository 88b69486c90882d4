import { skillKey } from "../../catalog/names.js";
import { rollout } from "../../install/rollout.js";
import { changeLibrary, type InstallOptions } from "../change-library.js";

export default function rolloutCommand(options: InstallOptions, name: string, percent: number): Promise<void> {
  return changeLibrary(options, (session) => rollout(session, skillKey(name), percent, options.ref));
}
