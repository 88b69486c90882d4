import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { finished } from "node:stream";
import { createMcpHandler, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { HTTPException } from "hono/http-exception";
import type { User } from "../../http/authenticate.js";
import { credentialsIn } from "../../http/credentials.js";
import type { Runtime } from "../../runtime.js";
import { createConnectedServer, createServer } from "./create-server.js";
import { Session } from "./session.js";

export interface SessionLimits {
  sessionsPerUser: number;
  /** With no request or stream open for this long, a session ends. */
  sessionIdleSeconds: number;
}

interface Endpoint {
  fetch(request: Request, options: { parsedBody: unknown }): Promise<Response>;
  close(): Promise<void>;
}

interface Entry {
  key: string;
  session: Session;
  endpoint: Endpoint;
  openRequests: number;
  expiry?: NodeJS.Timeout;
}

/** A session is found only by its own user, with the roles that they had when it began. */
const keyOf = ({ identity, roles }: User, name: string): string => JSON.stringify([identity, roles.toSorted(), name]);

/** The sessions of all HTTP clients, least recently used first. */
export class HttpSessions {
  readonly #entries = new Map<string, Entry>();

  constructor(
    private readonly runtime: Runtime,
    private readonly limits: SessionLimits,
  ) {}

  get all(): Session[] {
    return [...this.#entries.values()].map(({ session }) => session);
  }

  /** For `initialize`, before 2026-07-28. */
  async start(user: User): Promise<Entry> {
    const id = randomUUID();
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => id,
      onsessionclosed: () => this.#end(entry),
      maxRequestBodySize: this.runtime.config.settings.server.bodyBytes,
    });
    const entry = this.#add(user, `id ${id}`, () => ({
      fetch: (request, options) => transport.handleRequest(request, options),
      close: () => transport.close(),
    }));
    await createConnectedServer(entry.session).connect(transport);
    return entry;
  }

  byId(user: User, id: string): Entry {
    const entry = this.#entries.get(keyOf(user, `id ${id}`));
    if (!entry) throw new HTTPException(404, { message: "There is no such session. Initialize again." });
    return entry;
  }

  /** 2026-07-28 has no sessions, so the state is the user's, under a name that their client may give. */
  byName(user: User, name: string): Entry {
    return (
      this.#entries.get(keyOf(user, `name ${name}`)) ??
      this.#add(user, `name ${name}`, (session) => {
        const handler = createMcpHandler(() => createServer(session), { legacy: "reject" });
        session.on("tools", () => handler.notify.toolsChanged());
        session.on("skills", () => {
          handler.notify.promptsChanged();
          handler.notify.resourcesChanged();
        });
        return handler;
      })
    );
  }

  /** The session is in use until `outgoing` closes, which for a stream is long after this returns. */
  answer(entry: Entry, request: Request, parsedBody: unknown, outgoing: ServerResponse): Promise<Response> {
    if (this.#entries.delete(entry.key)) this.#entries.set(entry.key, entry);
    entry.session.thread.credentials = credentialsIn(request.headers);
    entry.openRequests++;
    clearTimeout(entry.expiry);
    finished(outgoing, () => {
      // The timer would keep a session that has ended in memory.
      if (--entry.openRequests === 0 && this.#entries.get(entry.key) === entry)
        entry.expiry = setTimeout(() => this.#end(entry), this.limits.sessionIdleSeconds * 1000).unref();
    });
    return entry.endpoint.fetch(request, { parsedBody });
  }

  async close(): Promise<void> {
    await Promise.all([...this.#entries.values()].map((entry) => this.#end(entry)));
  }

  #add(user: User, name: string, connect: (session: Session) => Endpoint): Entry {
    const { sessionsPerUser } = this.limits;
    const own = [...this.#entries.values()].filter(({ session }) => session.thread.user?.identity === user.identity);
    if (own.length >= sessionsPerUser) {
      // Many clients leave without ending their session.
      const idle = own.find(({ expiry, openRequests }) => expiry && openRequests === 0);
      if (!idle) throw new HTTPException(429, { message: `A user may have ${sessionsPerUser} sessions in use.` });
      void this.#end(idle);
    }
    const session = new Session(this.runtime, user);
    const entry = { key: keyOf(user, name), session, endpoint: connect(session), openRequests: 0 };
    this.#entries.set(entry.key, entry);
    return entry;
  }

  /** Nobody can reach its files afterwards, so they go too. */
  async #end(entry: Entry): Promise<void> {
    if (this.#entries.get(entry.key) !== entry) return;
    this.#entries.delete(entry.key);
    clearTimeout(entry.expiry);
    const thread = entry.session.thread.open();
    const { workspace } = thread;
    await entry.endpoint
      .close()
      .then(() => thread.endTurn())
      .then(() => workspace.exclusive(() => workspace.delete()))
      .catch((error) => this.runtime.events.log.warn(error));
  }
}
