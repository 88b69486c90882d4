import { rollback } from "../../authoring/install/rollout.js";
import { skillKey } from "../../catalog/names.js";
import { changeLibrary, type InstallOptions } from "../change-library.js";

export default function rollbackCommand(options: InstallOptions, name: string): Promise<void> {
  return changeLibrary(options, (session) => rollback(session, skillKey(name)));
}
