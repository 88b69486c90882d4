import { remove } from "../../authoring/install/remove.js";
import { skillKey } from "../../catalog/names.js";
import { changeLibrary, type InstallOptions } from "../change-library.js";

export default function removeCommand(options: InstallOptions, name: string): Promise<void> {
  return changeLibrary(options, (session) => remove(session, skillKey(name)));
}
