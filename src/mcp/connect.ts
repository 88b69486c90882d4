import {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { causesOf, SkillgateError } from "../errors.js";
import { version } from "../package-info.js";
import type { ServerAddress } from "./resolve-server.js";

const keptStandardError = 2000;

/** Opens a client. The transport is ours, not the adapter's, so that a failure can show the server's standard error. */
export async function connect(address: ServerAddress, timeoutSeconds: number): Promise<Client> {
  let standardError = "";
  const transport = createTransport(address, (text) => {
    standardError = (standardError + text).slice(-keptStandardError);
  });
  // Probing for the newer protocol would start a stdio server twice.
  const mode = address.kind === "http" ? "auto" : "legacy";
  const client = new Client({ name: "skillgate", version }, { versionNegotiation: { mode }, logger: {} });
  try {
    await client.connect(transport, { timeout: timeoutSeconds * 1000 });
    return client;
  } catch (error) {
    await transport.close();
    const cause = causesOf(error).at(-1)?.message;
    throw new SkillgateError(standardError ? `${cause}. Its standard error: ${standardError.trim()}` : `${cause}`);
  }
}

function createTransport(address: ServerAddress, onStandardError: (text: string) => void): Transport {
  if (address.kind === "stdio") {
    const transport = new StdioClientTransport({ ...address, stderr: "pipe" });
    transport.stderr?.on("data", (bytes: Buffer) => onStandardError(bytes.toString()));
    return transport;
  }
  const Remote = address.kind === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  return new Remote(new URL(address.url), { requestInit: { headers: address.headers } });
}
