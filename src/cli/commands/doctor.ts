import { loadConfig } from "../../config/config.js";
import { createRuntime } from "../../runtime.js";
import { diagnose } from "../doctor/diagnose.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";

export default async function doctor(options: GlobalOptions): Promise<void> {
  await withResource(createRuntime(loadConfig(settingsOf(options))), async (runtime) => {
    const checks = await diagnose(runtime);
    const lines = checks.map(({ status, subject, detail }) => `${status.padEnd(8)}${subject}: ${detail}`);
    printResult(options, { checks }, () => lines.join("\n"));
    if (checks.some(({ status }) => status === "error")) process.exitCode = 1;
  });
}
