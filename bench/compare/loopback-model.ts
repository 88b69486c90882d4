import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { toolResult } from "./contenders.js";
import type { Skill } from "./skill-set.js";

export interface ChatRequest {
  stream?: boolean;
  tools?: { function: { name: string; description: string } }[];
  messages: { role: string; content: string | { text: string }[] | null; tool_calls?: unknown[] }[];
}

/** What the model does in a turn before it answers. */
export interface Work {
  load?: Skill;
  call?: string;
}

const answer =
  "I went through all three items, and none of them needs a change. The first two match what you asked for, and " +
  "the third is within the usual limits. Tell me if you want more detail on any of them, or a version to share.";

export function textOf({ content }: ChatRequest["messages"][number]): string {
  return typeof content === "string" ? content : (content ?? []).map(({ text }) => text).join("");
}

/** A chat-completions server that does the same work with whichever tools a contender gives it. */
export class LoopbackModel {
  /** Since the last `expect`. */
  requests: ChatRequest[] = [];
  busyMilliseconds = 0;
  #work: Work = {};
  #expectedText = "";
  readonly #server = createServer(async (request, response) => {
    const body = await buffer(request);
    const startedAt = performance.now();
    try {
      response.setHeader("content-type", "application/json");
      const chat: ChatRequest = JSON.parse(body.toString());
      const reply = this.#complete(chat);
      if (chat.stream) response.setHeader("content-type", "text/event-stream");
      this.busyMilliseconds += performance.now() - startedAt;
      response.end(chat.stream ? `data: ${reply}\n\ndata: [DONE]\n\n` : reply);
    } catch (error) {
      response.writeHead(400).end(JSON.stringify({ error: { message: String(error) } }));
    }
  });

  /** Returns the base URL. */
  async start(): Promise<string> {
    this.#server.keepAliveTimeout = 600_000;
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/v1`;
  }

  expect(work: Work = {}): void {
    [this.#work, this.#expectedText, this.requests, this.busyMilliseconds] = [{ ...work }, "", [], 0];
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  #complete(request: ChatRequest): string {
    this.requests.push(request);
    // A request with no tools asks for a summary.
    const call = request.tools && this.#nextCall(request);
    const tool_calls = call && [{ index: 0, id: `call_${randomUUID().slice(0, 8)}`, type: "function", function: call }];
    const message = { role: "assistant", content: call ? "" : answer, tool_calls };
    return JSON.stringify({
      id: `chatcmpl-${randomUUID()}`,
      model: "bench",
      choices: [
        { index: 0, [request.stream ? "delta" : "message"]: message, finish_reason: call ? "tool_calls" : "stop" },
      ],
      usage: { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 },
    });
  }

  #nextCall({ tools = [], messages }: ChatRequest): { name: string; arguments: string } | undefined {
    // A contender that skipped the work must not look fast.
    const last = messages.map(textOf).at(-1) ?? "";
    if (!last.includes(this.#expectedText)) throw new Error(`The last step failed: ${last.slice(0, 300)}`);
    const has = (name?: string): boolean => tools.some((tool) => tool.function.name === name);
    const { load, call } = this.#work;
    if (load && !has(load.tool) && (has("load_skill") || has("read_file"))) {
      [this.#work, this.#expectedText] = [{ call }, load.body.trim().split("\n")[0]?.trim() ?? ""];
      return has("load_skill")
        ? { name: "load_skill", arguments: JSON.stringify({ name: load.name }) }
        : { name: "read_file", arguments: JSON.stringify({ file_path: `/skills/${load.name}/SKILL.md`, limit: 1000 }) };
    }
    if (!call) return undefined;
    [this.#work, this.#expectedText] = [{}, toolResult];
    return { name: call, arguments: JSON.stringify({ request: "Check the three open items." }) };
  }
}
