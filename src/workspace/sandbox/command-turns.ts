import { Servers } from "./servers.js";

/** Nothing says when an MCP client's turn ends, and a person may never answer a question. */
const IDLE_MINUTES = 30;

/** What the commands of one turn share. It is kept in this process only. */
export interface CommandTurn {
  servers: Servers;
  /** The person's answers to the turn's questions about hosts. */
  allowedHosts: Set<string>;
  declinedHosts: Set<string>;
}

/** The current turn of each branch of a thread that has run a command. */
export class CommandTurns {
  readonly #turns = new Map<string, { id: string; turn: CommandTurn; timer: NodeJS.Timeout }>();

  async open(branch: string, id: string): Promise<CommandTurn> {
    if (this.#turns.get(branch)?.id !== id) await this.end(branch);
    const current = this.#turns.get(branch) ?? {
      id,
      turn: { servers: new Servers(), allowedHosts: new Set(), declinedHosts: new Set() },
      timer: setTimeout(() => this.end(branch).catch(process.emitWarning), IDLE_MINUTES * 60_000).unref(),
    };
    current.timer.refresh();
    this.#turns.set(branch, current);
    return current.turn;
  }

  async end(branch: string): Promise<void> {
    const current = this.#turns.get(branch);
    this.#turns.delete(branch);
    clearTimeout(current?.timer);
    await current?.turn.servers.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#turns.keys()].map((branch) => this.end(branch)));
  }
}
