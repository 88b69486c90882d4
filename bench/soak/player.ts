import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { runTurn, type TurnResult } from "../../dist/adapters/graph/turn.js";
import type { SkillAgent } from "../../dist/index.js";
import { messageOf } from "../../dist/util/errors.js";
import { answerTo, type Plan, type Step } from "./plan.js";

interface Request {
  model: string;
  tools?: unknown[];
  messages: { role: string; content: unknown }[];
}

interface Running {
  steps: Step[];
  cancel: AbortController;
  cancelsTool?: boolean;
}

const stuckSeconds = 240;
const idsIn = (text: string): string[] => text.match(/(?<=<)t\d+\.\d+(?=>)/g) ?? [];

/** Plays both the users and the model, and notes whatever did not go as planned. */
export class Player {
  readonly problems: string[] = [];
  readonly counts = { requests: 0, summaries: 0, fallbacks: 0 };
  readonly toolCalls: Record<string, { ok: number; failed: number }> = {};
  readonly outcomes = new Map<string, Plan["ending"] | "waiting">();
  /** The turns whose `pay` was approved. */
  readonly approved = new Set<string>();
  readonly #running = new Map<string, Running>();

  reply({ model, tools, messages }: Request): Step {
    this.counts.requests++;
    if (model === "fallback") this.counts.fallbacks++;
    if (!tools) return { text: `摘要 ${++this.counts.summaries}` };
    const id = idsIn(JSON.stringify(messages.filter(({ role }) => role === "user"))).at(-1) ?? "";
    const turn = this.#running.get(id);
    const step = turn?.steps.shift();
    if (!turn || !step) {
      this.problems.push(`${id}: a model call that nothing explains`);
      return { text: "Unplanned" };
    }
    if (step.cancel === "model") setTimeout(() => turn.cancel.abort(), 20);
    turn.cancelsTool = step.cancel === "tool";
    return step;
  }

  async play(agent: SkillAgent, thread: string, plan: Plan): Promise<void> {
    const turn: Running = { steps: [...plan.steps], cancel: new AbortController() };
    this.#running.set(plan.id, turn);
    let timer: NodeJS.Timeout | undefined;
    try {
      const deadline = new Promise<never>((_resolve, reject) => {
        timer = setTimeout(() => reject(new Error(`stuck for ${stuckSeconds} s`)), stuckSeconds * 1000);
      });
      const { answer, waiting, toolCalls } = await Promise.race([this.#run(agent, thread, plan, turn), deadline]);
      for (const { name, ok } of waiting ? [] : toolCalls) {
        this.toolCalls[name] ??= { ok: 0, failed: 0 };
        this.toolCalls[name][ok ? "ok" : "failed"]++;
      }
      this.outcomes.set(plan.id, waiting ? "waiting" : "answered");
      if (waiting ? plan.decision !== "ignore" : answer !== answerTo(plan.id)) {
        this.problems.push(`${plan.id}: ended with "${answer}" (${plan.kinds.join(", ")})`);
      }
    } catch (error) {
      const message = messageOf(error);
      const isPlanned = plan.ending === "cancelled" ? /abort/i.test(message) : message.includes("余额不足");
      this.outcomes.set(plan.id, plan.ending === "cancelled" ? "cancelled" : "failed");
      if (!isPlanned) this.problems.push(`${plan.id}: ${message} (${plan.kinds.join(", ")})`);
    } finally {
      clearTimeout(timer);
      this.#running.delete(plan.id);
    }
  }

  /** Every prompt must be stored once and in order, with its answer if it got one. */
  checkHistory(thread: string, messages: BaseMessage[]): void {
    const expected = [...this.outcomes]
      .filter(([id]) => id.startsWith(`${thread}.`))
      .flatMap(([id, outcome]) => (outcome === "answered" ? [id, answerTo(id)] : [id]));
    const stored = messages.flatMap((message) => {
      if (message.type === "human") return idsIn(message.text);
      return AIMessage.isInstance(message) && !message.tool_calls?.length ? [message.text] : [];
    });
    if (stored.join() === expected.join()) return;
    const place = [...expected, ""].findIndex((entry, index) => entry !== stored[index]);
    this.problems.push(`${thread}: the history has "${stored[place]}" in place of "${expected[place]}"`);
  }

  #run(
    agent: SkillAgent,
    thread: string,
    { id, prompt, isStreamed, decision }: Plan,
    turn: Running,
  ): Promise<TurnResult> {
    return runTurn(agent, {
      thread,
      prompt,
      signal: turn.cancel.signal,
      onText: isStreamed ? () => undefined : undefined,
      onEvent: ({ type }) => type === "tool_started" && turn.cancelsTool && setTimeout(() => turn.cancel.abort(), 20),
      decide: async ({ actionRequests }) => {
        if (decision === "ignore") return undefined;
        if (decision === "approve" && actionRequests.some(({ name }) => name === "pay")) this.approved.add(id);
        return actionRequests.map(() => ({ type: decision }));
      },
    });
  }
}
