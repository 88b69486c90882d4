import { ChatAnthropic } from "@langchain/anthropic";
import { AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { describe, expect, test } from "vitest";
import { adapters } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";
import { startJsonServer } from "../support/json-server.js";

const skills = [tempFolder({ "demo/SKILL.md": skillFile("demo") })];
const thinking = { type: "thinking", thinking: "Hm.", signature: "sig" };
const load = { type: "tool_use", id: "toolu_1", name: "load_skill", input: { name: "demo" } };
const marker = { cache_control: { type: "ephemeral" } };
const markers = (body) => JSON.stringify(body).split('"cache_control"').length - 1;

function eventsOf({ content, stop_reason, ...message }) {
  const blocks = content.flatMap((block, index) => [
    { type: "content_block_start", index, content_block: block.input ? { ...block, input: {} } : block },
    ...(block.input
      ? [
          {
            type: "content_block_delta",
            index,
            delta: { type: "input_json_delta", partial_json: JSON.stringify(block.input) },
          },
        ]
      : []),
    { type: "content_block_stop", index },
  ]);
  return [
    { type: "message_start", message: { ...message, content: [] } },
    ...blocks,
    { type: "message_delta", delta: { stop_reason }, usage: message.usage },
    { type: "message_stop" },
  ];
}

/** A stand-in for the Messages API, with its rules on call ids and on the number of markers. */
async function claude(replies) {
  const { url, requests } = await startJsonServer((body) => {
    const ids = body.messages
      .flatMap(({ content }) => content)
      .flatMap(({ type, id }) => (type === "tool_use" ? [id] : []));
    if (markers(body) > 4 || new Set(ids).size < ids.length || ids.some((id) => !/^[\w-]+$/.test(id)))
      return { status: 400, json: { type: "error", error: { type: "invalid_request_error", message: "Refused." } } };
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = {
      id: `msg_${requests.length}`,
      type: "message",
      role: "assistant",
      content: replies.shift(),
      stop_reason: "end_turn",
      usage,
    };
    return body.stream ? { events: eventsOf(message) } : { json: message };
  });
  return { requests, model: new ChatAnthropic({ model: "claude-sonnet-4-5", apiKey: "key", anthropicApiUrl: url }) };
}

const done = [{ type: "text", text: "Done." }];

describe.each(adapters)("$name", ({ create }) => {
  test.each([true, false])("marks the system prompt and the newest message; streamed: %s", async (streamed) => {
    const { model, requests } = await claude([[thinking, load], done, done]);
    const agent = await create({ skills, model });
    const streamMode = streamed ? ["values", "messages"] : ["values"];
    let state = {};
    for await (const [mode, chunk] of await agent.stream({ messages: "Hi." }, { streamMode }))
      if (mode === "values") state = chunk;
    expect([state.messages.at(-1).text, state.loadedSkills, markers(state)]).toEqual(["Done.", ["demo"], 0]);
    for (const { body } of requests) {
      expect([body.system.at(-1), body.messages.at(-1).content.at(-1)]).toMatchObject([marker, marker]);
      expect([markers(body), Boolean(body.stream)]).toEqual([2, streamed]);
    }
    expect(requests[1].body.messages[1].content).toEqual([thinking, load]);
    await model.invoke("Hi.");
    expect(markers(requests[2].body)).toBe(0);
  });

  test("another provider's call ids are fitted, and the host's own markers are left alone", async () => {
    const { model, requests } = await claude([done]);
    const id = "functions.look:0";
    const round = () => [
      new AIMessage({ content: "", tool_calls: [{ id, name: "look", args: {} }] }),
      new ToolMessage({ tool_call_id: id, content: "Seen." }),
    ];
    const question = new HumanMessage({ content: [{ type: "text", text: "Hi.", ...marker }] });
    const { messages } = await (await create({ skills, model })).invoke({
      messages: [question, ...round(), ...round()],
    });
    expect([messages.at(-1).text, requests.map(({ body }) => markers(body))]).toEqual(["Done.", [1]]);
  });
});
