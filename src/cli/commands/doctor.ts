import { diagnose } from "../../agent/doctor.js";
import { loadConfig } from "../../config.js";
import { Toolbox } from "../../tools/toolbox.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";

export default async function doctor(options: GlobalOptions): Promise<void> {
  await withResource(new Toolbox(loadConfig(settingsOf(options))), async (toolbox) => {
    const checks = await diagnose(toolbox);
    const lines = checks.map(({ status, subject, detail }) => `${status.padEnd(8)}${subject}: ${detail}`);
    printResult(options, { checks }, () => lines.join("\n"));
    if (checks.some(({ status }) => status === "error")) process.exitCode = 1;
  });
}
