import { promote } from "../../authoring/install/rollout.js";
import { skillKey } from "../../catalog/names.js";
import { changeLibrary, type InstallOptions } from "../change-library.js";

export default function promoteCommand(options: InstallOptions, name: string): Promise<void> {
  return changeLibrary(options, (session) => promote(session, skillKey(name)));
}
