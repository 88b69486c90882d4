import { ChatOpenAI } from "@langchain/openai";
import { createSkillAgent } from "skillgate";
import { describe, expect, onTestFinished, test } from "vitest";
import { skillFile, tempFolder } from "../support/files.js";
import { startJsonServer } from "../support/json-server.js";
import { providerRules } from "../support/provider-rules.js";

const skills = [tempFolder({ "demo/SKILL.md": skillFile("demo") })];
const load = { type: "function_call", id: "fc_1", call_id: "call_1", name: "load_skill", arguments: '{"name":"demo"}' };
const done = {
  type: "message",
  id: "msg_1",
  role: "assistant",
  content: [{ type: "output_text", text: "Done.", annotations: [] }],
};

/** A stand-in for OpenAI that takes tools only through the Responses API. A reply is an item, or `{ item, fault }`. */
async function run(baseURL, streamed, replies, options = {}) {
  const { url, requests } = await startJsonServer((body, request) => {
    if (request.url !== "/v1/responses")
      return { status: 400, json: { error: { message: providerRules.openai(body).next().value } } };
    const reply = replies.shift();
    const { item = reply, fault } = reply;
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    const response = { id: `resp_${requests.length}`, object: "response", status: "completed", output: [item], usage };
    if (!body.stream) return { json: response, isHeld: Boolean(fault) };
    const place = { output_index: 0, content_index: 0, item_id: item.id };
    const events = [
      { type: "response.created", response: { ...response, output: [] } },
      { type: "response.output_item.added", ...place, item: { ...item, arguments: "", content: [] } },
      item.arguments
        ? { type: "response.function_call_arguments.delta", ...place, delta: item.arguments }
        : { type: "response.output_text.delta", ...place, delta: item.content[0].text },
      ...(fault ? [] : [{ type: "response.completed", response }]),
    ];
    return { events, isHeld: fault === "stall" };
  });
  // Whatever address the model has, its requests go to the stand-in.
  const configuration = { baseURL, fetch: (given, init) => fetch(url + new URL(given).pathname, init) };
  const model = new ChatOpenAI({ model: "gpt-6-sol", apiKey: "key", configuration });
  const agent = await createSkillAgent({ skills, model, modelRetries: 0, ...options });
  onTestFinished(() => agent.close());
  const streamMode = streamed ? ["values", "messages"] : ["values"];
  let state = {};
  for await (const [mode, chunk] of await agent.stream({ messages: "Hi." }, { streamMode }))
    if (mode === "values") state = chunk;
  return { ...state, requests };
}

describe.each([true, false])("streamed: %s", (streamed) => {
  test.each([
    ["https://api.openai.com/v1", []],
    ["https://gateway.invalid/v1", ["/v1/chat/completions"]],
  ])("gpt-6 at %s does a tool round through the Responses API", async (baseURL, refused) => {
    const { messages, loadedSkills, requests } = await run(baseURL, streamed, [load, done]);
    expect([messages.at(-1).text, loadedSkills]).toEqual(["Done.", ["demo"]]);
    expect(requests.map(({ url }) => url)).toEqual([...refused, "/v1/responses", "/v1/responses"]);
    const { input, tools } = requests.at(-1).body;
    expect(input.filter(({ call_id }) => call_id === "call_1").map(({ type }) => type)).toEqual([
      "function_call",
      "function_call_output",
    ]);
    expect(tools[0].strict).toBe(false);
  });

  test("a reply that stalls meets the same deadlines", async () => {
    const settings = { modelStallSeconds: 0.2, modelTimeoutSeconds: 0.5 };
    await expect(run(undefined, streamed, [{ item: done, fault: "stall" }], settings)).rejects.toThrow(/No output/);
  });
});

test("a stream that ends early is no answer", async () => {
  await expect(run(undefined, true, [{ item: done, fault: "end" }])).rejects.toThrow(/ended before/);
});
