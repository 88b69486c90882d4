import type { ConfirmTrust } from "../../tools/trust-gate.js";
import { plainLine } from "../terminal/plain.js";
import type { LineInput } from "./line-input.js";
import { show } from "./status.js";

const isYes = (answer: string | undefined): boolean => /^(y|yes|是|好|同意)$/i.test(answer?.trim() ?? "");

export async function askTrust(input: LineInput, request: Parameters<ConfirmTrust>[0]): Promise<boolean> {
  const lines = [
    `The skill "${request.skill}" (${request.folder}) has code that you have not trusted:`,
    ...request.details,
  ];
  show(lines.map(plainLine).join("\n  "), "yellow");
  return isYes(await input.ask("Trust it? [y/N] "));
}
