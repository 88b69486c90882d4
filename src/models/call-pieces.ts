import { isRecord, jsonOrText } from "../util/json.js";
import type { RawCall, WireCall } from "./wire-format.js";

interface PartialCall extends Omit<RawCall, "arguments"> {
  index?: number;
  pieces: string[];
}

/** Puts a reply's tool calls together from the pieces in which a provider sends them. */
export class CallPieces {
  readonly #calls: PartialCall[] = [];

  add(piece: WireCall, isStreamed: boolean): void {
    const { index, id, function: given, extra_content } = piece;
    let call = isStreamed ? this.#continuedBy(piece) : undefined;
    if (!call || (given?.name && startsAnother(piece, call))) {
      call = { index, name: "", pieces: [] };
      this.#calls.push(call);
    }
    call.id ||= id;
    // A name may be sent again with every piece, or itself come in pieces.
    const name = given?.name ?? "";
    call.name = name.startsWith(call.name) ? name : call.name + name;
    const args = given?.arguments;
    if (args) call.pieces.push(typeof args === "string" ? args : JSON.stringify(args));
    call.extra ??= extra_content;
  }

  /** The call that a streamed piece may belong to. Gateways leave out indexes, or count pieces with them. */
  #continuedBy({ index, id, function: given }: WireCall): PartialCall | undefined {
    const hasIndex = typeof index === "number";
    const known = this.#calls.findLast((call) => (hasIndex ? call.index === index : Boolean(id) && call.id === id));
    const last = this.#calls.at(-1);
    if (known || !hasIndex) return known ?? last;
    return !id && !given?.name && last && !isObject(last.pieces.join("")) ? last : undefined;
  }

  /** The pieces of a reply that was cut off are only joined, since any other reading could hide the cut. */
  calls(isCutOff: boolean): RawCall[] {
    const calls = this.#calls.filter(({ id, name, pieces }) => id || name || pieces.length > 0);
    return calls.map(({ id, name, pieces, extra }) => {
      const joined = pieces.join("");
      return { id, name, extra, arguments: isCutOff || isObject(joined) ? joined : (mended(pieces) ?? joined) };
    });
  }
}

function startsAnother({ index, id, function: given }: WireCall, call: PartialCall): boolean {
  const isComplete = (): boolean => isObject(call.pieces.join(""));
  if (id && call.id) {
    if (id === call.id) return Boolean(call.name) && given?.name !== call.name && isComplete();
    // Some gateways make up a new id for each piece of one call.
    const isResent = index !== undefined && given?.name === call.name && !isComplete();
    return !(isResent && (call.pieces.length > 0 || Boolean(given?.arguments)));
  }
  // Gemini gives every call the same index, or none, and at times no id.
  return !id && !call.id && (index === undefined || Boolean(given?.arguments)) && isComplete();
}

/** Reads pieces that do not simply join: a placeholder `{}` at either end, or pieces that repeat what came before. */
function mended(all: string[]): string | undefined {
  const pieces = all.filter((piece, index) => piece.trim() !== "{}" || (index > 0 && index < all.length - 1));
  const joined = pieces.join("").replace(/^\s*\{\s*\}(?=\s*\{)/, "");
  const resent = pieces.reduce((sofar, piece) => (piece.startsWith(sofar) ? piece : sofar + piece), "");
  return pieces.length ? [joined, resent].find(isObject) : "{}";
}

function isObject(text: string): boolean {
  return isRecord(jsonOrText(text));
}
