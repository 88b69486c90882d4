import { rollout } from "../../authoring/install/rollout.js";
import { skillKey } from "../../catalog/names.js";
import { changeLibrary, type InstallOptions } from "../change-library.js";

export default function rolloutCommand(options: InstallOptions, name: string, percent: number): Promise<void> {
  return changeLibrary(options, (session) => rollout(session, skillKey(name), percent, options.ref));
}
