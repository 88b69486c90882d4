import { callDirectly } from "../../agent/direct-call.js";
import { loadConfig } from "../../config.js";
import { messageOf, SkillgateError, UsageError } from "../../errors.js";
import type { ToolArguments } from "../../tools/tool.js";
import { Toolbox } from "../../tools/toolbox.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";

export default async function call(options: GlobalOptions, skill: string, name: string, json = "{}"): Promise<void> {
  const args = parseArguments(json);
  await withResource(new Toolbox(loadConfig(settingsOf(options))), async (toolbox, signal) => {
    const { ok, text } = await callDirectly(toolbox, skill, { name, args }, signal);
    if (!ok) throw new SkillgateError(text.replace(/^Error: /, ""));
    printResult(options, asJson(text), () => text);
  });
}

function parseArguments(json: string): ToolArguments {
  try {
    return JSON.parse(json);
  } catch (error) {
    const hint = 'Your shell may have removed the quotes; in cmd.exe write "{\\"city\\": \\"Beijing\\"}".';
    throw new UsageError(`The arguments are not JSON (${messageOf(error)}). ${hint}`);
  }
}

function asJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
