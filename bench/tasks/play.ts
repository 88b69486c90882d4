import { join } from "node:path";
import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { messageOf } from "../../dist/util/errors.js";
import { judge, type Verdict } from "./check.js";
import type { Contender } from "./contenders/contender.js";
import { Meter, type Usage } from "./meter.js";
import { attachmentsFolder, type Conversations } from "./task.js";

const TURN_SECONDS = 180;
/** The first turn also reads the part of the prompt that later turns find in the cache. */
const FIRST_TURN_SECONDS = 300;

export interface TurnRecord extends Verdict, Usage {
  id: string;
  prompt: string;
  seconds: number;
  loaded?: string[];
  calls: string[];
  answer: string;
  error?: string;
}

interface Match {
  contender: Contender;
  /** The model that the contender was opened with. */
  model: BaseChatModel;
  conversations: Conversations;
  /** The names of the tools that a turn which needs no skill must not call. */
  skillTools: ReadonlySet<string>;
}

/** Plays each conversation in a thread of its own. A turn that fails or runs out of time is a wrong turn. */
export async function* play({ contender, model, conversations, skillTools }: Match): AsyncGenerator<TurnRecord> {
  let limitSeconds = FIRST_TURN_SECONDS;
  for (const [thread, turns] of Object.entries(conversations)) {
    const seen = new Set<string>();
    for (const [index, turn] of turns.entries()) {
      const { prompt, attachment } = turn;
      const meter = new Meter(seen);
      model.callbacks = [meter];
      const files = attachment ? [join(attachmentsFolder, attachment)] : [];
      // A plain timer is used because a timeout signal that is only part of another can be garbage collected.
      const deadline = new AbortController();
      const timer = setTimeout(() => deadline.abort(new Error("The turn ran out of time.")), limitSeconds * 1000);
      const signal = AbortSignal.any([meter.signal, deadline.signal]);
      const startedAt = performance.now();
      const { answer, error } = await contender.answer({ thread, prompt, files, signal }).then(
        (answer) => ({ answer, error: undefined }),
        (error: unknown) => ({ answer: "", error: messageOf(signal.reason ?? error) }),
      );
      clearTimeout(timer);
      limitSeconds = TURN_SECONDS;
      yield {
        id: `${thread}/${index + 1}`,
        prompt,
        ...judge(turn, { answer, calls: meter.calls, seen: [...seen].join("\n") }, skillTools),
        seconds: Math.round((performance.now() - startedAt) / 100) / 10,
        loaded: await contender.loadedSkills?.(thread),
        calls: meter.calls.map(({ name, args }) => `${name}(${JSON.stringify(args)})`),
        answer: answer.slice(0, 240),
        error,
        ...meter.usage,
      };
    }
  }
}
