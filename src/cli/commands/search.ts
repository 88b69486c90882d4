import { openCatalog } from "../../adapters/open-catalog.js";
import type { Progress } from "../../models/embeddings/embedder.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";
import { formatTable } from "../terminal/table.js";

const BAR_WIDTH = 24;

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
  const bar = "#".repeat(Math.floor(BAR_WIDTH * Math.min(done / total, 1))).padEnd(BAR_WIDTH, "-");
  const label =
    task === "download"
      ? `Downloading the embedding model (once): ${Math.round(done / 1e6)}/${Math.round(total / 1e6)} MB`
      : `Indexing: ${done}/${total}`;
  process.stderr.write(`\r[${bar}] ${label}${done === total ? "\n" : ""}`);
}
