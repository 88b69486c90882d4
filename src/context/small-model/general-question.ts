import type { AskModel } from "./ask.js";

const INSTRUCTIONS = `Classify a message. Reply with JSON: {"kind": "general"}, {"kind": "specific"} or {"kind": "fragment"}.
- general: common knowledge, maths, writing, translation or small talk. Anyone educated could answer it.
- specific: it needs live data, a file, a system, or the rules and records of an organisation.
- fragment: it is incomplete, and only continues an earlier message.`;

const EXAMPLES: [message: string, kind: string][] = [
  ["Who painted the Mona Lisa?", "general"],
  ["Is my car ready for collection?", "specific"],
  ["and tomorrow?", "fragment"],
  ["水的沸点是多少度？", "general"],
  ["小王下周哪天值班", "specific"],
  ["那广州呢", "fragment"],
  ["What does HTTP stand for?", "general"],
  ["Is the pool open right now?", "specific"],
  ["How many minutes are in 4 hours?", "general"],
  ["only the blue ones", "fragment"],
  ["写一句生日祝福", "general"],
  ["How do I replace a lost badge?", "specific"],
];

/** Whether a message needs no skill at all. Asked to choose from a list, a small model tends to choose something. */
export async function isGeneralQuestion(message: string, ask: AskModel): Promise<boolean> {
  const { kind } = await ask({
    instructions: INSTRUCTIONS,
    examples: EXAMPLES.map(([example, kind]) => [example, `{"kind": "${kind}"}`]),
    question: message,
    fields: { kind: { type: "string", enum: ["general", "specific", "fragment"] } },
  });
  return kind === "general";
}
