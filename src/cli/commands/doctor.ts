import { loadConfig } from "../../config/config.js";
import { Toolbox } from "../../tools/sources/skill-code.js";
import { diagnose } from "../diagnose.js";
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
