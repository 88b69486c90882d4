import { messagesDeltaReducer } from "@langchain/langgraph";
import { HTTPException } from "hono/http-exception";
import { z } from "zod";
import { AgentState } from "../../adapters/graph/state.js";
import { messageOf } from "../../util/errors.js";

const records = z.array(z.looseObject({ callers: z.array(z.string()) }));
const pendingCall = z.object({
  version: z.literal(2),
  questions: records,
  answers: records,
  steps: records,
  failures: records,
});
const objects = z.record(z.string(), z.object({}));
const format1 = z.object({
  version: z.never().optional(),
  questions: z.array(z.object({ key: z.string() })),
  decisions: objects,
  steps: objects,
});
const waiting = z.record(z.string(), z.union([pendingCall, format1]).nullable());

/** LangGraph stores some updates before it applies them. A bad one would then fail every later read or run. */
export async function checkUpdate(update: unknown): Promise<void> {
  try {
    for (const [key, value] of Array.isArray(update) ? update : Object.entries(update ?? {})) {
      await AgentState.validateInput({ [key]: value });
      const written = value?.__overwrite__ ?? value;
      if (key === "messages") messagesDeltaReducer([], [written]);
      if (key === "waiting" && !waiting.safeParse(written).success) throw new Error('"waiting" holds no paused calls.');
    }
  } catch (error) {
    throw new HTTPException(422, { message: `The state cannot be updated so: ${messageOf(error)}` });
  }
}
