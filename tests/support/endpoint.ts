import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { countTokens, providerRules, refusalOf } from "./provider-rules.js";

const model = "stand-in";
const usage = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 };

/**
 * An OpenAI-compatible chat-completions server on loopback. Every reply reports 100 input and 20 output tokens.
 *
 * A request that a real provider would refuse gets HTTP 400, and the reason is added to `refusals`. So does one of
 * more than `contextTokens`, which is also added to `overflows`. A refused request uses no reply and is not in
 * `requests`. With `takesToolChoice` it accepts a demand for a call, as llama.cpp's server does. With `provider`
 * it also keeps that entry of `providerRules`. It answers as an HTTP proxy too, by itself: `targets` has each address.
 *
 * `replies` is an array, or a function `(body, index, headers) => reply` that may be async. A missing reply, or a
 * function that throws, is an HTTP 400 (or the error's `status`). A reply is a string, a failure
 * `{ status, headers?, body? }`, or an object with any of:
 * - `text`: a string, or an async iterable of pieces, to hold a stream open.
 * - `calls`: `[{ name, args, id? }]`. A string `args` is sent as it is; `id: null` sends no id.
 * - `reasoning`, `signature`: both must come back with the calls. As with Gemini, the first call has the signature.
 * - `fault`: halfway, the connection will "break", "end" or "stall". "silence" never answers at all.
 * - `error`: sent halfway, inside an HTTP 200.
 * - `deltas`: further pieces of a stream, sent as they are. `message`: further fields of a reply that is not streamed.
 * - `keepAlives`: after the text, a stream sends only this many comments, 50 ms apart.
 * - `id`, `finishReason`, and `omit`: keys to leave out everywhere, such as "role" and "index".
 */
export async function startEndpoint(
  replies,
  { contextTokens = Infinity, keepRequests = true, takesToolChoice = false, provider = "" } = {},
) {
  const [requests, refusals, overflows, targets] = [[], [], [], []];
  const issued = new Map();
  let accepted = 0;

  function refusal(body) {
    const message =
      refusalOf(takesToolChoice ? { ...body, tool_choice: undefined } : body, issued) ??
      providerRules[provider]?.(body).next().value;
    if (message) return { message, type: "invalid_request_error" };
    const tokens = contextTokens < Infinity ? countTokens(body) : 0;
    if (tokens <= contextTokens) return undefined;
    overflows.push(tokens);
    return {
      message: `This model's maximum context length is ${contextTokens} tokens. However, you requested ${tokens} tokens.`,
      code: "context_length_exceeded",
    };
  }

  function toolCall({ name, args = {}, id = `call_${randomUUID()}` }, reasoning, signature) {
    if (id && (reasoning || signature)) issued.set(id, [...(issued.get(id) ?? []), { reasoning, signature }]);
    return {
      id: id ?? undefined,
      type: "function",
      function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
      extra_content: signature && { google: { thought_signature: signature } },
    };
  }

  async function answer(request, response) {
    if (keepRequests) targets.push(request.url);
    const route = `${request.method} ${new URL(request.url, "http://host").pathname}`;
    if (route === "GET /v1/models") return send(response, 200, { object: "list", data: [{ id: model }] });
    if (route !== "POST /v1/chat/completions") return send(response, 404, { error: { message: `No ${route}.` } });
    const body = await json(request);
    const error = refusal(body);
    if (error) {
      refusals.push(error.message);
      return send(response, 400, { error });
    }
    if (keepRequests) requests.push(body);
    const index = accepted++;
    const given = await (Array.isArray(replies) ? replies[index] : replies(body, index, request.headers));
    if (given === undefined) throw new Error(`The stand-in has no reply for request ${index + 1}.`);
    const reply = typeof given === "string" ? { text: given } : given;
    const { status, text = "", calls = [], reasoning, signature, omit = [] } = reply;
    if (status) return send(response, status, reply.body ?? { error: { message: "It failed." } }, reply.headers);
    if (reply.fault === "silence") return;
    const head = {
      id: reply.id ?? `chatcmpl-${randomUUID()}`,
      created: Math.floor(Date.now() / 1000),
      model: body.model,
    };
    const completion = {
      ...reply,
      encode: (fields) =>
        JSON.stringify({ ...head, ...fields }, (key, value) => (omit.includes(key) ? undefined : value)),
      pieces: typeof text === "string" ? piecesOf(text) : text,
      toolCalls: calls.map((call, place) => toolCall(call, reasoning, place === 0 ? signature : undefined)),
      finishReason: reply.finishReason ?? (calls.length > 0 ? "tool_calls" : "stop"),
    };
    await (body.stream ? sendStream(response, completion, body) : sendWhole(response, completion));
  }

  const server = createServer((request, response) =>
    answer(request, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else send(response, error.status ?? 400, { error: { message: error.message } });
    }),
  );
  // On a busy machine, an idle connection could close just as the client reuses it.
  server.keepAliveTimeout = 120_000;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  return {
    url,
    env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: "stand-in-key", SKILLGATE_MODEL: model },
    requests,
    refusals,
    overflows,
    targets,
    close: () => new Promise((resolve) => server.close(() => resolve(undefined)).closeAllConnections()),
  };
}

const piecesOf = (text, length = 8) => text.match(new RegExp(`.{1,${length}}`, "gsu")) ?? [];

function send(response, status, body, headers = {}) {
  const isText = typeof body === "string";
  response.writeHead(status, { "content-type": isText ? "text/html" : "application/json", ...headers });
  response.end(isText ? body : JSON.stringify(body));
}

function fail(response, fault, lastText) {
  response.write(lastText, () => {
    if (fault === "break") response.destroy();
    if (fault === "end") response.end();
  });
}

async function sendWhole(
  response,
  { encode, pieces, toolCalls, reasoning, finishReason, fault, error, message: fields },
) {
  if (error) return send(response, 200, { error });
  let content = "";
  for await (const piece of pieces) content += piece;
  const tool_calls = toolCalls.length > 0 ? toolCalls : undefined;
  const message = { role: "assistant", content, reasoning_content: reasoning, tool_calls, ...fields };
  const text = encode({
    object: "chat.completion",
    choices: [{ index: 0, message, finish_reason: finishReason }],
    usage,
  });
  response.writeHead(200, { "content-type": "application/json" });
  if (fault) fail(response, fault, text.slice(0, text.length / 2));
  else response.end(text);
}

async function sendStream(response, completion, body) {
  const {
    encode,
    pieces,
    toolCalls,
    reasoning = "",
    finishReason,
    fault,
    error,
    deltas = [],
    keepAlives = 0,
  } = completion;
  const chunk = (fields) => response.write(`data: ${encode({ object: "chat.completion.chunk", ...fields })}\n\n`);
  const delta = (delta, finish_reason = null) => chunk({ choices: [{ index: 0, delta, finish_reason }] });
  response.writeHead(200, { "content-type": "text/event-stream" });
  delta({ role: "assistant", content: "" });
  for (const reasoning_content of piecesOf(reasoning)) delta({ content: null, reasoning_content });
  for await (const content of pieces) delta({ content });
  for (let sent = 0; sent < keepAlives && !response.destroyed; sent++)
    response.write(await setTimeout(50, ": keep-alive\n\n"));
  for (const piece of deltas) delta(piece);
  for (const [index, call] of toolCalls.entries()) {
    delta({ tool_calls: [{ ...call, index, function: { name: call.function.name, arguments: "" } }] });
    for (const piece of piecesOf(call.function.arguments, Math.ceil(call.function.arguments.length / 2) || 1)) {
      delta({ tool_calls: [{ index, function: { arguments: piece } }] });
    }
  }
  if (error) return fail(response, "end", `data: ${JSON.stringify({ error })}\n\n`);
  if (fault) return fail(response, fault, ": still here\n\n");
  delta({}, finishReason);
  // As with OpenAI, a stream carries usage only when the client asks for it.
  if (body.stream_options?.include_usage && !completion.omit?.includes("usage")) chunk({ choices: [], usage });
  response.end("data: [DONE]\n\n");
}
