import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const model = "stand-in";
const usage = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 };

/**
 * An OpenAI-compatible chat-completions server on loopback. Every reply reports 100 input and 20 output tokens.
 *
 * `replies` is an array, or a function `(body, index) => reply` that may be async. A reply is a string or
 * `{ text?, calls?: [{ name, args }] }`. `args` is an object, or a string that is sent as it is. `text` may be an
 * async iterable of pieces, to hold a stream open. A missing reply, or a function that throws, is an HTTP 400
 * (or the error's `status`), so the client reports it and does not retry.
 */
export async function startEndpoint(replies) {
  const requests = [];

  async function answer(request, response) {
    const route = `${request.method} ${request.url}`;
    if (route === "GET /v1/models") return send(response, 200, { object: "list", data: [{ id: model }] });
    if (route !== "POST /v1/chat/completions") return send(response, 404, { error: { message: `No ${route}.` } });
    const body = await json(request);
    const index = requests.push(body) - 1;
    const reply = await (Array.isArray(replies) ? replies[index] : replies(body, index));
    if (reply === undefined) throw new Error(`The stand-in has no reply for request ${index + 1}.`);
    const { text = "", calls = [] } = typeof reply === "string" ? { text: reply } : reply;
    const completion = {
      head: { id: `chatcmpl-${randomUUID()}`, created: Math.floor(Date.now() / 1000), model: body.model },
      pieces: typeof text === "string" ? (text.match(/.{1,8}/gsu) ?? []) : text,
      toolCalls: calls.map(toolCall),
      finish_reason: calls.length > 0 ? "tool_calls" : "stop",
    };
    await (body.stream ? sendStream(response, completion, body) : sendWhole(response, completion));
  }

  const server = createServer((request, response) =>
    answer(request, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else send(response, error.status ?? 400, { error: { message: error.message } });
    }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  return {
    url,
    env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: "stand-in-key", SKILLGATE_MODEL: model },
    requests,
    close: () => new Promise((resolve) => server.close(() => resolve(undefined)).closeAllConnections()),
  };
}

const toolCall = ({ name, args = {} }) => ({
  id: `call_${randomUUID()}`,
  type: "function",
  function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
});

function send(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

async function sendWhole(response, { head, pieces, toolCalls, finish_reason }) {
  let content = "";
  for await (const piece of pieces) content += piece;
  const message = { role: "assistant", content, ...(toolCalls.length > 0 && { tool_calls: toolCalls }) };
  send(response, 200, { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage });
}

async function sendStream(response, { head, pieces, toolCalls, finish_reason }, body) {
  const chunk = (fields) =>
    response.write(`data: ${JSON.stringify({ ...head, object: "chat.completion.chunk", ...fields })}\n\n`);
  const delta = (delta, finish_reason = null) => chunk({ choices: [{ index: 0, delta, finish_reason }] });
  response.writeHead(200, { "content-type": "text/event-stream" });
  delta({ role: "assistant", content: "" });
  for await (const content of pieces) delta({ content });
  for (const [index, call] of toolCalls.entries()) {
    delta({ tool_calls: [{ ...call, index, function: { name: call.function.name, arguments: "" } }] });
    delta({ tool_calls: [{ index, function: { arguments: call.function.arguments } }] });
  }
  delta({}, finish_reason);
  // As with OpenAI, a stream carries usage only when the client asks for it.
  if (body.stream_options?.include_usage) chunk({ choices: [], usage });
  response.end("data: [DONE]\n\n");
}
