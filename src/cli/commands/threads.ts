import { loadConfig } from "../../config/config.js";
import { ThreadStore } from "../../store/thread-store.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";
import { formatTable } from "../terminal/table.js";

export default async function threadsCommand(options: GlobalOptions): Promise<void> {
  const store = new ThreadStore(loadConfig(settingsOf(options)).home);
  const threads = await store.threads();
  store.close();
  const rows = threads.map(({ id, updatedAt, loadedSkills, title }) => [
    id,
    new Date(updatedAt).toLocaleString(),
    loadedSkills.join(", "),
    title,
  ]);
  printResult(options, { threads }, () => (rows.length ? formatTable(rows) : "No threads yet."));
}
