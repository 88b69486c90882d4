// This folder is `skillgate mcp`: an adapter over `ThreadSkills` in which an MCP client takes the model's place.

import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type ClientCapabilities,
  type Implementation,
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { SkillsExtension } from "@modelcontextprotocol/server/ext/skills";
import { takesArguments } from "../../catalog/conventions/arguments.js";
import { skillKey } from "../../catalog/names.js";
import type { CatalogView } from "../../catalog/view.js";
import { version } from "../../util/package-info.js";
import { ANSWER_WITHIN_MILLISECONDS } from "./questions.js";
import { type Client, MAX_ROUNDS, type Session } from "./session.js";
import { skillSource } from "./skill-source.js";
import { catalogText } from "./tool-list.js";
import { offerWorkspace } from "./workspace-files.js";

const SIGN_OF_LIFE_MILLISECONDS = 5000;
const unlocking = "Reading a skill as a resource unlocks none of its tools; load_skill does.";

/** The protocol's side of a session, for either era. It holds no state, so one may be made for each request. */
export function createServer(session: Session): McpServer {
  const thread = session.thread.open();
  const catalog = (): CatalogView => {
    thread.services.catalog.refresh();
    return session.thread.open().catalog;
  };
  const mcp = new McpServer(
    { name: "skillgate", version },
    {
      instructions: [catalogText(thread), unlocking].filter(Boolean).join("\n\n"),
      extensions: [new SkillsExtension({ source: skillSource(catalog, { isStdio: !session.thread.user }) })],
      inputRequired: { maxRounds: MAX_ROUNDS, roundTimeoutMs: ANSWER_WITHIN_MILLISECONDS },
    },
  );
  offerWorkspace(mcp, thread.workspace, thread.services.secrets);

  const { server } = mcp;
  server.registerCapabilities({ tools: { listChanged: true }, prompts: { listChanged: true } });
  server.setRequestHandler("tools/list", async (_, context) => ({
    tools: await session.listTools(clientOf(server, context)),
  }));
  server.setRequestHandler("tools/call", ({ params }, context) =>
    withSignsOfLife(context, session.call(params, clientOf(server, context), context)),
  );
  // Clients show prompts as slash commands, so these are the user's `/name`.
  server.setRequestHandler("prompts/list", () => ({
    prompts: catalog()
      .skills.filter(({ modelOnly }) => !modelOnly)
      .map((skill) => ({
        name: skillKey(skill.name),
        description: skill.description,
        ...(takesArguments(skill) && { arguments: [{ name: "arguments", description: skill.argumentHint }] }),
      })),
  }));
  server.setRequestHandler("prompts/get", async ({ params: { name, arguments: given } }, context) => {
    const skill = catalog().resolve(name);
    if (!skill) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no skill "${name}".`);
    const text = await withSignsOfLife(
      context,
      session.loadForUser(skill, given?.arguments ?? "", clientOf(server, context)),
    );
    return { messages: [{ role: "user", content: { type: "text", text } }] };
  });
  return mcp;
}

/** For a server that lasts as long as its connection: sends it the session's changes. */
export function createConnectedServer(session: Session): McpServer {
  const mcp = createServer(session);
  const { server } = mcp;
  const warn = (error: unknown): void => session.thread.open().services.events.log.warn(error);
  session.on("tools", () => mcp.isConnected() && server.sendToolListChanged().catch(warn));
  session.on("skills", () => {
    if (mcp.isConnected()) Promise.all([server.sendPromptListChanged(), server.sendResourceListChanged()]).catch(warn);
  });
  return mcp;
}

/** Most clients give up after a silent minute, which is less than a command or a server's download may take. */
function withSignsOfLife<Result>({ mcpReq }: ServerContext, work: Promise<Result>): Promise<Result> {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return work;
  const timer = setInterval(() => {
    // It must rise through all the rounds of a call that stops to ask.
    const params = { progressToken, progress: Math.round(process.uptime()), message: "Still working" };
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => clearInterval(timer));
  }, SIGN_OF_LIFE_MILLISECONDS);
  return work.finally(() => clearInterval(timer));
}

/** From 2026-07-28 on, each request says what `initialize` said before. */
function clientOf(server: Server, { mcpReq }: ServerContext): Client {
  const envelope: Record<string, unknown> = mcpReq.envelope ?? {};
  const info = (envelope[CLIENT_INFO_META_KEY] as Implementation | undefined) ?? server.getClientVersion();
  const { elicitation } =
    (envelope[CLIENT_CAPABILITIES_META_KEY] as ClientCapabilities | undefined) ?? server.getClientCapabilities() ?? {};
  return {
    name: info?.name ?? "unnamed",
    // An empty declaration means forms.
    canAsk: elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined),
    takesLinks: (server.getNegotiatedProtocolVersion() ?? "") >= "2025-06-18",
  };
}
