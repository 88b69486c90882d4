import { add } from "../../authoring/install/add.js";
import { changeLibrary, type InstallOptions } from "../change-library.js";

export default function addCommand(options: InstallOptions, source: string): Promise<void> {
  return changeLibrary(options, (session) => add(session, source, options.skill, options.ref));
}
