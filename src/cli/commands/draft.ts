import { join, resolve } from "node:path";
import { Drafter } from "../../authoring/draft/drafter.js";
import { loadConfig } from "../../config/config.js";
import type { Emit } from "../../telemetry/events.js";
import { fullThreadId } from "../find-thread.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";
import { plainLine } from "../terminal/plain.js";

export default async function draft(options: GlobalOptions & { thread: string; name?: string }): Promise<void> {
  const config = loadConfig(settingsOf(options));
  const thread = await fullThreadId(options, options.thread);
  const emit: Emit = (event) => event.type === "notice" && console.error(plainLine(event.message));
  await withResource(new Drafter(config), async (drafter, signal) => {
    const result = await drafter.draft({ thread, name: options.name, emit, signal });
    const { name, path, tools, warnings } = result;
    const target = join(config.namedFolders?.paths[0] ?? resolve("skills"), name);
    printResult(options, result, () =>
      [
        `Wrote the draft ${path}`,
        `Tools: ${tools.join(", ") || "none"}`,
        ...warnings.map((warning) => `warning: ${warning}`),
        `It is not active. Read it, then move the folder to ${target} and run: skillgate eval ${name}`,
      ].join("\n"),
    );
  });
}
