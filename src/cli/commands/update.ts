import { update } from "../../authoring/install/update.js";
import { skillKey } from "../../catalog/names.js";
import { changeLibrary, type InstallOptions } from "../change-library.js";

export default function updateCommand(options: InstallOptions, name?: string): Promise<void> {
  return changeLibrary(options, (session) => update(session, name && skillKey(name), options.ref));
}
