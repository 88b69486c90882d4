import { savedThreads } from "../find-thread.js";
import { type GlobalOptions, printResult } from "../options.js";
import { formatTable } from "../terminal/table.js";

export default async function threadsCommand(options: GlobalOptions): Promise<void> {
  const threads = await savedThreads(options);
  const rows = threads.map(({ id, updatedAt, loadedSkills, title }) => [
    id,
    new Date(updatedAt).toLocaleString(),
    loadedSkills.join(", "),
    title,
  ]);
  printResult(options, { threads }, () => (rows.length ? formatTable(rows) : "No threads yet."));
}
