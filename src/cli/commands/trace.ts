import { loadConfig } from "../../config/config.js";
import { eventSource } from "../../telemetry/stats/event-source.js";
import { findTrace, timelineRows } from "../../telemetry/stats/traces.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";
import { formatTable } from "../terminal/table.js";

export default async function traceCommand(options: GlobalOptions & { local?: boolean }, id?: string): Promise<void> {
  const source = eventSource(loadConfig(settingsOf(options)), { isLocal: options.local, warn: console.error });
  const found = await findTrace(source, id);
  const { trace, thread, events, others } = found;
  const rows = timelineRows(events).flatMap(({ at, what, detail, ok }) =>
    detail
      .split("\n")
      .filter((line, index) => index === 0 || line.trim())
      .map((line, index) => (index ? ["", "", line] : [at, `${ok ? "" : "! "}${what}`, line])),
  );
  const began = new Date(events[0]?.time ?? 0).toLocaleString();
  printResult(options, found, () => `Turn ${trace} of thread ${thread}, ${began}\n${formatTable(rows)}`);
  if (others.length) console.error(`Earlier turns of this thread: ${others.slice(-20).join(" ")}`);
}
