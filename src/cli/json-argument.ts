import type { ToolArguments } from "../tools/tool.js";
import { messageOf, UsageError } from "../util/errors.js";
import { isRecord, parseJson } from "../util/json.js";

export function parseArguments(json: string): ToolArguments {
  try {
    const args = parseJson(json);
    if (!isRecord(args)) throw new Error("it is not an object");
    return args;
  } catch (error) {
    const hint = 'Your shell may have removed the quotes; in cmd.exe write "{\\"city\\": \\"Beijing\\"}".';
    throw new UsageError(`The arguments are not a JSON object (${messageOf(error)}). ${hint}`);
  }
}
