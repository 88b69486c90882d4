import type { Config } from "../config/config.js";
import { messageOf } from "../util/errors.js";
import type { AgentEvent, EventBody, OnEvent } from "./events.js";
import { type EventLog, fileLog } from "./log.js";
import { sealEvent } from "./seal-event.js";
import type { Secrets } from "./secrets.js";

/** Where an event comes from, and the client that may stream it. */
export interface EventOrigin {
  thread: string;
  trace: string;
  secrets: Secrets;
  toClient?: OnEvent;
}

/** Sends each event to the log, the operator's listener and the client. A failure costs one warning, never a turn. */
export class EventHub {
  readonly log: EventLog;
  #hasListenerFailed = false;

  constructor(
    { home, settings }: Config,
    private readonly toOperator?: OnEvent,
  ) {
    this.log = fileLog(home, settings.log);
  }

  publish(body: EventBody, { thread, trace, secrets, toClient }: EventOrigin): void {
    try {
      const event = sealEvent(body, trace, thread, secrets);
      this.log.add(event);
      void this.#tellOperator(event);
      toClient?.(event);
    } catch (error) {
      this.log.warn(error);
    }
  }

  async #tellOperator(event: AgentEvent): Promise<void> {
    try {
      await this.toOperator?.(event);
    } catch (error) {
      if (!this.#hasListenerFailed) process.emitWarning(`skillgate's onEvent failed: ${messageOf(error)}`);
      this.#hasListenerFailed = true;
    }
  }
}
