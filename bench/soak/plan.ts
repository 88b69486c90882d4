import { createHash } from "node:crypto";

/** A reply of the stand-in endpoint. With `cancel`, the user cancels once the model or the tool is at work. */
export type Step = Record<string, unknown> & { cancel?: "model" | "tool" };

export interface Plan {
  id: string;
  prompt: string;
  steps: Step[];
  /** The names of the actions and faults in `steps`. */
  kinds: string[];
  isStreamed: boolean;
  decision: "approve" | "reject" | "ignore";
  ending: "answered" | "cancelled" | "failed";
}

type Weighted<T> = Record<string, [weight: number, value: T]>;

export const modelRetries = 2;
export const answerTo = (id: string): string => `Answer to ${id}`;

const failure = (status: number, message: string, wait?: string): Step => ({
  status,
  body: { error: { message } },
  headers: wait && { "retry-after": wait },
});
const busy = failure(503, "Busy", "0");

/** What goes wrong before a reply. The turn must survive each. */
const faults: Weighted<Step[]> = {
  "no fault": [85, []],
  "429": [3, [failure(429, "Slow down", "0.2")]],
  "500": [2, [failure(500, "Oops")]],
  "fallback model": [2, Array(modelRetries + 1).fill(busy)],
  "broken reply": [2, [{ text: "半句", fault: "break" }]],
  "early end": [1, [{ text: "半句", fault: "end" }]],
  "stalled reply": [0.5, [{ text: "半句", fault: "stall" }]],
  "error in a 200": [1, [{ error: { message: "Overloaded" } }]],
  "empty reply": [2, [{ text: "" }]],
  "context too long": [1, [failure(400, "The maximum context length was exceeded.")]],
};

/** `text` is unique, so that a tool's log shows a call that ran twice. */
function actions(text: string): Weighted<Step[]> {
  const call = (name: string, args: unknown = { text }): Step => ({ calls: [{ name, args }] });
  const via = (skill: string, name: string): Step[] => [call("load_skill", { name: skill }), call(name)];
  const remote = (name: string): Step[] => [call("unload_skill", { name: "stdio" }), ...via("http", name)];
  const child = (name: string): Step[] => [call("unload_skill", { name: "http" }), ...via("stdio", name)];
  const twin = { name: "look", args: { text }, id: "call_0" };
  return {
    talk: [40, []],
    "local tool": [14, via("local", "look")],
    approval: [10, via("local", "pay")],
    "cut-off arguments": [4, [call("load_skill", '{"name": "lo')]],
    "repeated call id": [3, [{ calls: [twin, twin] }]],
    "made-up tool": [2, [call("functions.查询")]],
    "MCP call": [6, child("echo")],
    "MCP write": [4, remote("write")],
    "MCP process dies in a read": [0.7, child("read_die_once")],
    "MCP process dies in a write": [0.7, child("die")],
    "MCP session dies": [2, remote("read_die_once")],
    "MCP call hangs": [1, remote("hang")],
    "MCP result of 1 MB": [1, remote("big")],
    "MCP image": [1, child("image")],
    "MCP server exits at start": [0.5, [call("load_skill", { name: "broken" })]],
  };
}

const endings: Weighted<Step[]> = {
  answer: [93, []],
  "cancel during a reply": [3, [{ text: "半句", fault: "stall", cancel: "model" }]],
  "cancel during a tool": [
    3,
    [{ calls: [{ name: "load_skill", args: { name: "local" } }] }, { calls: [{ name: "wait" }], cancel: "tool" }],
  ],
  "empty balance": [1, [failure(429, "余额不足")]],
};

/** One turn. It depends on the seed and the id alone, however the threads interleave. */
export function planTurn(seed: string, id: string): Plan {
  let draws = 0;
  const random = (): number =>
    createHash("sha256").update(`${seed} ${id} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const kinds: string[] = [];
  function pick<T>(table: Weighted<T>): T {
    const entries = Object.entries(table);
    let left = random() * entries.reduce((sum, [, [weight]]) => sum + weight, 0);
    for (const [kind, [weight, value]] of entries) {
      left -= weight;
      if (left >= 0) continue;
      kinds.push(kind);
      return value;
    }
    throw new Error("The table has no weights.");
  }

  const isStreamed = random() < 0.5;
  // A whole reply that stalls would hold its thread for all of `modelTimeoutSeconds`.
  const { "stalled reply": _stall, ...quickFaults } = faults;
  const work = pick(actions(id));
  const cutShort = pick(endings);
  const steps = [...work, ...(cutShort.length ? cutShort : [{ text: answerTo(id) }])].flatMap((step, index) => {
    const canThink = step.calls && !kinds.includes("repeated call id");
    const thought =
      canThink && random() < 0.5 ? { reasoning: `想一想 ${id} ${index}`, signature: btoa(id + index) } : {};
    return [...pick(isStreamed ? faults : quickFaults), { ...step, ...thought }];
  });
  return {
    id,
    prompt: `<${id}> ${"请帮我安排这次旅行。".repeat(1 + random() * 60)}`,
    steps,
    kinds,
    isStreamed,
    decision: random() < 0.7 ? "approve" : random() < 0.5 ? "reject" : "ignore",
    ending: cutShort.length === 0 ? "answered" : cutShort.at(-1)?.cancel ? "cancelled" : "failed",
  };
}
