import { openCatalog } from "../../open-catalog.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";
import { plain } from "../terminal/plain.js";
import { formatTable } from "../terminal/table.js";

export default async function list(options: GlobalOptions): Promise<void> {
  const { skills, diagnostics } = await openCatalog(settingsOf(options));
  const listed = skills.map(({ name, description, path }) => ({ name, description, path }));
  printResult(options, { skills: listed, diagnostics }, () =>
    formatTable(listed.map(({ name, description }) => [name, description])),
  );
  if (options.json) return;
  for (const { path, severity, message } of diagnostics) console.error(plain(`${severity}: ${path}: ${message}`));
}
