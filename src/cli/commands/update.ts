import { skillKey } from "../../catalog/names.js";
import { update } from "../../install/update.js";
import { changeLibrary, type InstallOptions } from "../change-library.js";

export default function updateCommand(options: InstallOptions, name?: string): Promise<void> {
  return changeLibrary(options, (session) => update(session, name && skillKey(name), options.ref));
}
