import { BrokenReply } from "./retry.js";
import type { RawReply } from "./wire-format.js";

interface ResponseObject {
  error?: { code?: string; message?: string } | null;
  incomplete_details?: { reason?: string } | null;
  output?: { type?: string; call_id?: string; name?: string; arguments?: string }[];
}

/** Reads one reply of the Responses API, whole or in events, for its end and for its calls as they were written. */
export class ResponsesReader {
  readonly raw: RawReply = { calls: [] };
  isFinished = false;

  readWhole(response: ResponseObject): ResponseObject {
    const { error, incomplete_details: incomplete, output = [] } = response;
    if (error) throw new BrokenReply(`The provider broke off its reply: ${error.code} ${error.message}`);
    if (incomplete?.reason === "content_filter")
      throw Object.assign(new Error("The content filter ended the reply."), { status: 400 });
    this.raw.calls = output
      .filter(({ type }) => type === "function_call")
      .map(({ call_id: id, name = "", arguments: args = "" }) => ({ id, name, arguments: args }));
    this.isFinished = true;
    return response;
  }

  /** Says whether the event had any output. */
  readChunk({ type = "", response }: { type?: string; response?: ResponseObject }): boolean {
    if (response && /^response\.(completed|incomplete|failed)$/.test(type)) this.readWhole(response);
    return type.endsWith(".delta");
  }
}
