import { skillKey } from "../../catalog/names.js";
import { rollback } from "../../install/rollout.js";
import { changeLibrary, type InstallOptions } from "../change-library.js";

export default function rollbackCommand(options: InstallOptions, name: string): Promise<void> {
  return changeLibrary(options, (session) => rollback(session, skillKey(name)));
}
