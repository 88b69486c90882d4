import { loadConfig } from "../config/config.js";
import { ThreadStore, type ThreadSummary } from "../store/thread-store.js";
import { UsageError } from "../util/errors.js";
import { type GlobalOptions, settingsOf } from "./options.js";
import { formatTable } from "./terminal/table.js";

/** With six digits, a name that someone makes up has one chance in 16 million of starting a given generated id. */
const startOfGeneratedId = /^[\da-f]{6}[\da-f-]{0,29}$/;
const generatedId = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** The saved threads, newest first. */
export async function savedThreads(options: GlobalOptions): Promise<ThreadSummary[]> {
  const store = new ThreadStore(loadConfig(settingsOf(options)).home);
  return store.threads().finally(() => store.close());
}

/**
 * The id that a person means. The start of a generated id stands for that id. Anything else stands for itself, so that
 * `report` is a new thread even when there is a `report-2`.
 */
export async function fullThreadId(options: GlobalOptions, given: string): Promise<string> {
  if (!startOfGeneratedId.test(given)) return given;
  const threads = await savedThreads(options);
  if (threads.some(({ id }) => id === given)) return given;
  const matches = threads.filter(({ id }) => generatedId.test(id) && id.startsWith(given));
  if (matches.length <= 1) return matches[0]?.id ?? given;
  const choices = formatTable(matches.map(({ id, title }) => ["", id, title]));
  throw new UsageError(
    `${matches.length} threads have an id that starts with "${given}". Give more of it:\n${choices}`,
  );
}
