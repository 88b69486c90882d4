import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { BaseMessage } from "@langchain/core/messages";
import type { Settings } from "../config/settings.js";
import { CompletionReader } from "./completion-reader.js";
import { fitRequest } from "./fit-request.js";
import { interceptCompletions, type SendCompletion } from "./intercept-completions.js";
import type { Provider } from "./quirks.js";
import { RequestTimer } from "./request-timer.js";
import { ResponsesReader } from "./responses-reader.js";
import { BrokenReply } from "./retry.js";
import type { RawReply, WireRequest } from "./wire-format.js";

interface Call {
  provider: Provider;
  messages: readonly BaseMessage[];
  toolNames: string[];
  settings: Settings;
}

/**
 * A view of an @langchain/openai model for one call. It fits the request to the provider, keeps the deadlines, notices
 * a stream that breaks, and records the reply in `seen.raw`. Any other model is returned as it is.
 */
export function watchOpenAi(model: BaseChatModel, call: Call): { view: BaseChatModel; seen: { raw?: RawReply } } {
  const { provider, messages, toolNames, settings } = call;
  const seen: { raw?: RawReply } = {};
  const intercept =
    (send: SendCompletion): SendCompletion =>
    async (request, options) => {
      const reader = request.messages ? new CompletionReader(toolNames) : new ResponsesReader();
      seen.raw = reader.raw;
      const body = request.messages ? fitRequest(request, messages, provider) : withLooseTools(request);
      const timer = new RequestTimer(options?.signal, settings);
      let tail = "";
      const onText = (text: string): void => {
        timer.noteBytes();
        tail = tail.slice(-20) + text;
        // The SDK hides this line, and some providers end a reply with nothing else.
        if (request.messages && /^data: ?\[DONE\]/m.test(tail)) reader.isFinished = true;
      };
      const response = await timer
        .wait(send(body, { ...options, maxRetries: 0, signal: timer.signal }, (given) => tapStream(given, onText)))
        .catch((error) => {
          timer.dispose();
          throw error;
        });
      if (!body.stream) {
        timer.dispose();
        return reader.readWhole(response as object);
      }
      const chunks = readStream(response as AsyncIterable<object>, reader, timer);
      if (reader instanceof ResponsesReader) return chunks;
      if (request.stream) return withLastChunks(chunks, reader);
      // The caller wants the reply whole, but this provider only streams.
      for await (const _chunk of chunks);
      return reader.whole();
    };
  return { view: interceptCompletions(model, intercept, provider.has("responsesApi")), seen };
}

/** The Responses API is strict unless it is told otherwise, which makes every optional parameter required. */
function withLooseTools(request: WireRequest): WireRequest {
  const tools = request.tools?.map((tool) =>
    tool.type === "function" ? { ...tool, strict: tool.strict ?? false } : tool,
  );
  return { ...request, tools };
}

function tapStream(response: Response, onText: (text: string) => void): Response {
  if (!response.ok || !response.body) return response;
  const tap = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, controller) {
      onText(Buffer.from(bytes).toString("latin1"));
      controller.enqueue(bytes);
    },
  });
  return new Response(response.body.pipeThrough(tap), response);
}

async function* readStream(
  stream: AsyncIterable<object>,
  reader: CompletionReader | ResponsesReader,
  timer: RequestTimer,
): AsyncGenerator<object> {
  const chunks = stream[Symbol.asyncIterator]();
  try {
    for (let next = await timer.wait(chunks.next()); !next.done; next = await timer.wait(chunks.next())) {
      // Some gateways send `data: null` as a keep-alive.
      if (!next.value) continue;
      if (reader.readChunk(next.value)) timer.noteOutput();
      yield next.value;
    }
  } catch (error) {
    throw error instanceof SyntaxError ? new BrokenReply(`The stream broke: ${error.message}`) : error;
  } finally {
    timer.dispose();
  }
  if (!reader.isFinished) throw new BrokenReply("The stream ended before the reply did.");
}

async function* withLastChunks(chunks: AsyncIterable<object>, reader: CompletionReader): AsyncGenerator<object> {
  yield* chunks;
  yield* reader.lastChunks();
}
