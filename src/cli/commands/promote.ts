import { skillKey } from "../../catalog/names.js";
import { promote } from "../../install/rollout.js";
import { changeLibrary, type InstallOptions } from "../change-library.js";

export default function promoteCommand(options: InstallOptions, name: string): Promise<void> {
  return changeLibrary(options, (session) => promote(session, skillKey(name)));
}
