import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { Settings } from "../config/settings.js";
import type { Emit } from "../telemetry/events.js";
import { withCacheMarkers } from "./cache-markers.js";
import { hasImage, hasMedia, withoutMedia } from "./content-blocks.js";
import { fitHistory } from "./fit-history.js";
import { watchOpenAi } from "./openai-requests.js";
import { Provider } from "./quirks.js";
import { readReply } from "./read-reply.js";
import { refusalText } from "./retry.js";

export interface ExchangeOptions {
  settings: Settings;
  /** The bound tools, so that a call which was written as text can be recognised. */
  toolNames?: string[];
  emit?: Emit;
}

/**
 * One request and its reply, with any provider. The history is fitted to the provider, `send` is given a view of the
 * model to call, and the reply is read into a clean message. A refusal that points to a quirk, or that an attachment
 * may have caused, leads to another request.
 */
export async function exchange(
  model: BaseChatModel,
  history: BaseMessage[],
  { settings, toolNames = [], emit }: ExchangeOptions,
  send: (model: BaseChatModel, messages: BaseMessage[]) => Promise<AIMessage>,
): Promise<AIMessage> {
  const provider = new Provider(model);
  const newestUser = history.findLastIndex(({ type }) => type === "human");
  let mediaFrom = 0;
  let firstRefusal: unknown;
  while (true) {
    const shown = history.map((message, index) =>
      index < mediaFrom || (provider.has("noImages") && hasImage(message)) ? withoutMedia(message) : message,
    );
    const messages = fitHistory(shown, provider);
    const { view, seen } = watchOpenAi(model, { provider, messages, toolNames, settings });
    try {
      const reply = await send(withCacheMarkers(view), messages);
      provider.remember();
      // The later steps of a turn leave out the same attachment, and the user is told only once.
      if (shown.at(-1) !== history.at(-1))
        emit?.({ type: "notice", message: "The provider refused an attachment, so the model did not see it." });
      return readReply(reply, seen.raw, provider, toolNames);
    } catch (error) {
      const refusal = refusalText(error);
      if (refusal === undefined) throw error;
      firstRefusal ??= error;
      if (provider.learnFrom(refusal)) continue;
      // Earlier attachments go first, so that one bad image does not hide every later one.
      const firstMedia = shown.findIndex(hasMedia);
      if (firstMedia < 0) throw firstRefusal;
      mediaFrom = firstMedia < newestUser ? newestUser : history.length;
    }
  }
}
