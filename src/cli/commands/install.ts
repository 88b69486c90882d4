import { matchLock } from "../../authoring/install/match-lock.js";
import { lockPath } from "../../catalog/lock-file.js";
import { changeLibrary, type InstallOptions } from "../change-library.js";

export default function installCommand(options: InstallOptions, path?: string): Promise<void> {
  return changeLibrary(options, (session) => matchLock(session, path ?? lockPath(session.library.config.home)));
}
