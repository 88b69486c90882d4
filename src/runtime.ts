// The one place that builds and closes the services which all threads share.
import { Catalog } from "./catalog/catalog.js";
import type { Config } from "./config/config.js";
import type { SkillSearch } from "./search/skill-search.js";
import { eraseTexts } from "./telemetry/erase-texts.js";
import { EventHub } from "./telemetry/event-hub.js";
import type { OnEvent } from "./telemetry/events.js";
import { Secrets } from "./telemetry/secrets.js";
import type { ThreadServices } from "./thread/thread-skills.js";
import { builtInSource } from "./tools/builtin/built-in-tool.js";
import { BUILT_IN_TOOLS } from "./tools/builtin/index.js";
import { CallQueues, CallStarts } from "./tools/pipeline/started-calls.js";
import { SkillCode } from "./tools/sources/skill-code.js";
import { TrustGate } from "./tools/sources/trust-gate.js";
import type { ToolSource } from "./tools/tool.js";
import { Home } from "./workspace/home/home.js";
import { CommandTurns } from "./workspace/sandbox/command-turns.js";
import { Workspace } from "./workspace/workspace.js";

const MAX_PROBLEMS_AT_ONCE = 5;

export interface Runtime extends ThreadServices {
  /** The two members of `toolSources`, for callers that list or wrap their tools outside a thread. */
  builtInTools: Required<Pick<ToolSource, "commonTools">>;
  skillCode: SkillCode;
  trustGate: TrustGate;
  /** Removes what a thread has left beside its messages: its workspace, and its texts in the log. */
  eraseThread(thread: string): Promise<void>;
  /** Ends MCP servers, background commands, tool workers and the embedding model, and writes out the log. */
  close(): Promise<void>;
}

/** Reads the catalog. No server, worker or model starts until a thread needs it. */
export function createRuntime(config: Config, onEvent?: OnEvent): Runtime {
  const catalog = new Catalog(config);
  const secrets = new Secrets();
  secrets.addNamed(config.env);
  const events = new EventHub(config, onEvent);
  const trustGate = new TrustGate(catalog);
  const builtInTools = builtInSource(BUILT_IN_TOOLS, config);
  const skillCode = new SkillCode(config, catalog, secrets, trustGate);
  const commandTurns = new CommandTurns();
  let search: Promise<SkillSearch> | undefined;
  let reported = new Set<string>();

  return {
    config,
    catalog,
    secrets,
    events,
    trustGate,
    builtInTools,
    skillCode,
    toolSources: [builtInTools, skillCode],
    callStarts: new CallStarts(),
    callQueues: new CallQueues(),
    commandTurns,

    // Search is imported on first use, because a small catalog needs none.
    search: () =>
      (search ??= Promise.all([import("./search/skill-search.js"), import("./telemetry/stats/recent-quality.js")]).then(
        ([{ SkillSearch }, { RecentQuality }]) =>
          new SkillSearch(catalog, config, new RecentQuality(config), (skill) => skillCode.knownToolNames(skill)),
      )),

    async refresh() {
      catalog.refresh();
      await skillCode.stopRemovedSkills();
    },

    takeNewProblems() {
      const current = [...catalog.diagnostics, ...skillCode.diagnostics]
        .filter(({ path, severity }) => severity === "error" || path === config.withheld?.path)
        .map(({ path, message }) => `${path}: ${message}`);
      const fresh = current.filter((problem) => !reported.has(problem));
      reported = new Set(current);
      const rest = fresh.splice(MAX_PROBLEMS_AT_ONCE).length;
      return rest ? [...fresh, `${rest} more skills have errors: run skillgate list.`] : fresh;
    },

    async eraseThread(thread) {
      await new Workspace(config.workspaceHome, thread).delete();
      await Home.deleteAllOf(config.home, `thread:${thread}`);
      await events.log.flush();
      await eraseTexts(config.home, thread);
    },

    async close() {
      await Promise.all([skillCode.close(), commandTurns.close(), search?.then((opened) => opened.close())]);
      await events.log.flush();
    },
  };
}
