import { openCatalog } from "../../adapters/open-catalog.js";
import type { Progress } from "../../models/embeddings/embedder.js";
import { bar } from "../../util/format.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";
import { formatTable } from "../terminal/table.js";

export default async function search(options: GlobalOptions & { limit?: string }, query: string): Promise<void> {
  await withResource(await openCatalog(settingsOf(options)), async (catalog) => {
    const limit = options.limit === undefined ? undefined : Number(options.limit);
    const skills = await catalog.search(query, { limit, onProgress: process.stderr.isTTY ? showProgress : undefined });
    printResult(options, { skills }, () =>
      skills.length ? formatTable(skills.map(({ name, description }) => [name, description])) : "No skill matches.",
    );
  });
}

function showProgress({ task, done, total }: Progress): void {
  const label =
    task === "download"
      ? `Downloading the embedding model (once): ${Math.round(done / 1e6)}/${Math.round(total / 1e6)} MB`
      : `Indexing: ${done}/${total}`;
  process.stderr.write(`\r${bar(done / total)} ${label}${done === total ? "\n" : ""}`);
}
