import { createHash } from "node:crypto";
import { builtInNamed } from "./builtin/index.js";
import type { Tool } from "./tool.js";

/** What every provider accepts. */
export const MAX_TOOLS = 128;
const validName = /^[A-Za-z][A-Za-z0-9_-]{0,63}$/;
const MAX_NAMESAKES = 1000;

export interface BoundState {
  boundTools: string[];
  /** For each name, a hash of the tool behind it. */
  toolOwners: string[];
}

/**
 * Gives each tool a valid, distinct name: its own where possible, and always for a host's tool, else one with its origin in front.
 * A tool keeps the name and the place that it had before, so a provider's prompt cache stays valid.
 */
export function nameTools(tools: readonly Tool[], { boundTools, toolOwners }: BoundState): Map<string, Tool> {
  const isDisplaced = (tool: Tool): boolean =>
    tool.givesWay === true && tools.some(({ name, id }) => name === tool.name && id !== tool.id);
  const distinct = new Map(tools.filter((tool) => !isDisplaced(tool)).map((tool) => [ownerOf(tool), tool]));
  const named = new Map<string, Tool>();
  // The host's own guards, such as a middleware that asks for approval, know its tools by name.
  const hostNames = new Set(tools.filter(isHostTool).map((tool) => firstName(tool, () => true)));
  const mayHave = (tool: Tool, name: string): boolean => {
    if (named.has(name)) return false;
    if (isHostTool(tool)) return name === firstName(tool, () => true);
    return !hostNames.has(name) && (tool.id === name || !isReserved(name));
  };
  for (const [index, name] of boundTools.entries()) {
    const owner = toolOwners[index] ?? "";
    // Release 0.1.0 stored the hash of an MCP tool's endpoint.
    const tool =
      distinct.get(owner) ??
      [...distinct.values()].find(({ endpoint }) => endpoint && ownerOf({ id: endpoint }) === owner);
    // Clients can write state, and approval rules go by name.
    if (!tool || !mayHave(tool, name) || !firstName(tool, (choice) => choice === name)) continue;
    named.set(name, tool);
    distinct.delete(ownerOf(tool));
  }
  for (const tool of distinct.values()) named.set(firstName(tool, (name) => mayHave(tool, name)) as string, tool);
  return named;
}

export function isHostTool({ isFromHost, isBuiltIn }: Tool): boolean {
  return isFromHost === true && !isBuiltIn;
}

/** A host's tool needs no approval, so it must not take over a call that was made when the name meant another tool. */
export function isBoundAs(name: string, tool: Tool, { boundTools, toolOwners }: BoundState): boolean {
  const place = boundTools.indexOf(name);
  return place >= 0 && (!isHostTool(tool) || toolOwners[place] === ownerOf(tool));
}

function isReserved(name: string): boolean {
  const builtIn = builtInNamed(name);
  return builtIn !== undefined && !builtIn.givesWay;
}

export function boundState(tools: ReadonlyMap<string, Tool>): BoundState {
  return { boundTools: [...tools.keys()], toolOwners: [...tools.values()].map(ownerOf) };
}

function firstName({ origin, name, isScheduledByHost }: Tool, suits: (name: string) => boolean): string | undefined {
  // The host's agent would send this name as it is.
  if (isScheduledByHost) return suits(name) ? name : undefined;
  for (let copy = 0; copy <= MAX_NAMESAKES; copy++) {
    const choice = toValidName(copy === 0 ? name : `${origin}_${name}${copy > 1 ? `_${copy}` : ""}`);
    if (suits(choice)) return choice;
  }
  return undefined;
}

function ownerOf({ id }: Pick<Tool, "id">): string {
  return createHash("sha256").update(id).digest("base64url").slice(0, 8);
}

// The hash keeps "a.b" apart from "a_b", and two long names apart from each other, whatever else is loaded.
export function toValidName(name: string): string {
  if (validName.test(name)) return name;
  const stem = name.replace(/[^\w-]+/g, "_").replace(/^(?![A-Za-z])_?/, "tool_");
  return `${stem.slice(0, 57)}_${createHash("sha256").update(name).digest("hex").slice(0, 6)}`;
}
