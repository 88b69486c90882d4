import {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { causesOf, SkillgateError } from "../errors.js";
import { version } from "../package-info.js";
import type { Elicit } from "./pool.js";
import type { ServerAddress } from "./resolve-server.js";

const keptStandardError = 2000;

interface ConnectOptions {
  timeoutSeconds: number;
  signal: AbortSignal;
  elicit: Elicit;
}

/** Opens a client. The transport is ours, not the adapter's, so that a failure can show the server's standard error. */
export async function connect(
  address: ServerAddress,
  { timeoutSeconds, signal, elicit }: ConnectOptions,
): Promise<Client> {
  signal.throwIfAborted();
  let standardError = "";
  let strayReply = "";
  let isConnecting = true;
  // A gateway may answer a wrong key with its own JSON, which says more than the client's parse error.
  const noteStrayReply: typeof fetch = async (url, init) => {
    const response = await fetch(url, init);
    if (isConnecting && response.headers.get("content-type")?.includes("json")) {
      const body = await response.clone().text();
      strayReply = body.includes('"jsonrpc"') ? "" : `HTTP ${response.status} ${body.slice(0, 300)}`;
    }
    return response;
  };
  const transport = createTransport(address, noteStrayReply, (text) => {
    standardError = (standardError + text).slice(-keptStandardError);
  });
  // Probing for the newer protocol would start a stdio server twice.
  const mode = address.kind === "http" ? "auto" : "legacy";
  const client = new Client(
    { name: "skillgate", version },
    { versionNegotiation: { mode }, logger: {}, capabilities: { elicitation: { form: {}, url: {} } } },
  );
  client.setRequestHandler("elicitation/create", (request) => elicit(request.params));
  try {
    await client.connect(transport, { timeout: timeoutSeconds * 1000, signal });
    isConnecting = false;
    return client;
  } catch (error) {
    await transport.close();
    const cause = strayReply ? `it answered ${strayReply}` : causesOf(error).at(-1)?.message;
    throw new SkillgateError(standardError ? `${cause}. Its standard error: ${standardError.trim()}` : `${cause}`);
  }
}

function createTransport(
  address: ServerAddress,
  fetch: typeof globalThis.fetch,
  onStandardError: (text: string) => void,
): Transport {
  if (address.kind === "stdio") {
    const transport = new StdioClientTransport({ ...address, stderr: "pipe" });
    transport.stderr?.on("data", (bytes: Buffer) => onStandardError(bytes.toString()));
    return transport;
  }
  const Remote = address.kind === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  return new Remote(new URL(address.url), { fetch, requestInit: { headers: address.headers } });
}
