import { setTimeout as sleep } from "node:timers/promises";
import { isJSONRPCRequest, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

/** Our own JSON-RPC error code, for an answer that will never come. */
export const STREAM_BROKE = -39_001;
const END_SESSION_MILLISECONDS = 2000;

/** The SDK's transport would wait out the deadline when a reply's stream breaks, and leave its session on the server. */
export class HttpTransport extends StreamableHTTPClientTransport {
  #closing: Promise<void> | undefined;

  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) return super.send(message, options);
    // The client drops this if the request has had its answer.
    const error = { code: STREAM_BROKE, message: "the reply broke off" };
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }

  override close(): Promise<void> {
    this.#closing ??= this.#end();
    return this.#closing;
  }

  async #end(): Promise<void> {
    await Promise.race([
      Promise.allSettled([this.terminateSession()]),
      sleep(END_SESSION_MILLISECONDS, undefined, { ref: false }),
    ]);
    await super.close();
  }
}
