import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import type { CallToolRequest, CallToolResult, InputRequiredResult, ServerContext } from "@modelcontextprotocol/server";
import { skillKey } from "../../catalog/names.js";
import type { Skill } from "../../catalog/skill.js";
import { fillContext } from "../../context/skill-arguments.js";
import { instructions } from "../../context/standard-layout.js";
import type { User } from "../../http/authenticate.js";
import type { Runtime } from "../../runtime.js";
import type { Decision, Question } from "../../tools/pipeline/pending-call.js";
import type { Binding } from "../../tools/tool.js";
import { SkillgateError } from "../../util/errors.js";
import { ClientThread } from "./client-thread.js";
import { unwrap } from "./own-tools.js";
import { explainUnasked, Questions } from "./questions.js";
import { describeUnlocked, type ListedTool, toolList } from "./tool-list.js";
import { fileBlocks } from "./workspace-files.js";

/** How often one call may stop to ask. */
export const MAX_ROUNDS = 100;

/** What a request tells of the client that sent it. */
export interface Client {
  name: string;
  canAsk: boolean;
  takesLinks: boolean;
}

/** A thread as an MCP client sees it: what it is told, asked and notified of. */
export class Session extends EventEmitter<{ tools: []; skills: [] }> {
  readonly thread: ClientThread;
  readonly #questions: Questions;
  /** The instructions that the client has been given, by skill. */
  #told = new Map<string, string>();
  /** What the user typed with each skill that they loaded. */
  readonly #arguments = new Map<string, string>();
  #runningCalls = 0;
  #listed: string | undefined;
  #skills: readonly Skill[];

  constructor(runtime: Runtime, user?: User) {
    super();
    this.thread = new ClientThread(runtime, user);
    this.#questions = new Questions(runtime.secrets);
    this.#skills = this.thread.open().catalog.skills;
  }

  async listTools(client: Client): Promise<ListedTool[]> {
    // The first list has the `always` skills' tools. But if such a skill starts `skillgate mcp`, each server would
    // start the next without end, so our own client gets them only with its first call.
    const loadsAlways = !this.#listed && client.name !== "skillgate";
    return this.#announce(await this.thread.prepare(loadsAlways ? "" : undefined));
  }

  /** Announces an edit on disk, if it touches a skill that this user may see. */
  async lookForEdits(): Promise<void> {
    const [before, now] = [this.#skills, this.thread.open().catalog.skills];
    this.#skills = now;
    if (before.length === now.length && before.every((skill, index) => skill === now[index])) return;
    this.emit("skills");
    if (this.#listed) this.#announce(await this.thread.prepare());
  }

  call(
    params: CallToolRequest["params"],
    client: Client,
    context: ServerContext,
  ): Promise<CallToolResult | InputRequiredResult> {
    this.#runningCalls++;
    return this.#call(params, client, context).finally(() => this.#runningCalls--);
  }

  async #call(
    { name, arguments: args = {} }: CallToolRequest["params"],
    client: Client,
    context: ServerContext,
  ): Promise<CallToolResult | InputRequiredResult> {
    const { thread } = this;
    const { signal } = context.mcpReq;
    const asked = unwrap({ id: `call-${randomUUID().slice(0, 13)}`, name, args });
    const before = await (context.mcpReq.requestState() === undefined ? thread.begin(client.name) : thread.prepare());
    this.#announce(before);
    const resumed = this.#questions.resume(asked, before, context);
    const call = resumed?.call ?? asked;
    const { workspace } = thread.open();
    const files = resumed?.files ?? workspace.snapshot();

    const refusals = new Set<string>();
    let inputs = 0;
    const reject = (question: Question): Decision => {
      if (question.kind === "input" && ++inputs > MAX_ROUNDS)
        throw new SkillgateError(`${call.name} asked more than ${MAX_ROUNDS} questions.`);
      refusals.add(explainUnasked(question));
      return { type: "reject" };
    };
    const outcome = await thread.call(call, {
      signal,
      pending: resumed?.pending,
      decide: client.canAsk ? undefined : reject,
    });
    if ("pending" in outcome)
      return this.#questions.ask({ call, pending: outcome.pending, files, tools: before.tools });
    const { result } = outcome;

    const after = await thread.prepare();
    this.#announce(after);
    const news = this.#news(before, after, result.load);
    // What a load brings is its result. Beside any other, it stands apart, so that JSON stays JSON.
    const own = [result.text, ...refusals].join("\n");
    const texts = result.load ? [[own, ...news].join("\n\n")] : [own, ...news];
    const blocks = await fileBlocks(workspace, files, result, { ...client, isLocal: !thread.user });
    return { content: [...texts.map((text) => ({ type: "text" as const, text })), ...blocks], isError: !result.ok };
  }

  /** The user's `/name`. */
  async loadForUser(skill: Skill, typed: string, client: Client): Promise<string> {
    const before = await this.thread.prepare();
    const after = await this.thread.begin(client.name, `/${skillKey(skill.name)}`);
    this.#announce(after);
    if (!after.skills.some(({ name }) => name === skill.name))
      throw new SkillgateError(this.#takeNotes().join(" ") || `The skill "${skill.name}" could not be loaded.`);
    this.#arguments.set(skill.name, typed);
    return this.#news(before, after, [skill.name]).join("\n\n");
  }

  #announce(binding: Binding): ListedTool[] {
    const tools = toolList(this.thread.open(), binding);
    const [before, now] = [this.#listed, JSON.stringify(tools)];
    this.#listed = now;
    if (before && before !== now) this.emit("tools");
    return tools;
  }

  /** We cannot rewrite the client's history, so instructions go out when they are asked for, new, or edited. */
  #news(before: Binding, after: Binding, requested: string[] = []): string[] {
    const told = this.#told;
    // A skill that a call beside this one has just loaded is that call's news.
    const skills = after.skills.filter(
      ({ name, always }) => this.#runningCalls < 2 || always || told.has(name) || requested.includes(name),
    );
    for (const name of this.#arguments.keys())
      if (!after.skills.some((skill) => skill.name === name)) this.#arguments.delete(name);
    const textOf = (skill: Skill): string =>
      instructions(skill, after, fillContext({ thread: this.thread.open() }, this.#arguments.get(skill.name)));
    this.#told = new Map(skills.map((skill) => [skill.name, textOf(skill)]));
    const due = skills.filter(
      ({ name, always }) =>
        // One session may serve many conversations, so each load brings the `always` skills too.
        requested.includes(name) || (always && requested.length > 0) || told.get(name) !== this.#told.get(name),
    );
    const notes = this.#takeNotes().map((note) => `[Note: ${note}]`);
    return [...due.map(textOf), ...describeUnlocked(before, after, due), ...notes];
  }

  #takeNotes(): string[] {
    const notes = [...this.thread.notes];
    this.thread.notes.clear();
    return notes;
  }
}
