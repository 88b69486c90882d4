// Finds the conventions that one skill uses, and tries them on its installed copy. Paths are found with patterns of
// this file's own and checked against the repository, so that a spelling which skillgate misses shows as a failure.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { filledBody } from "../../dist/catalog/conventions/fill-in.js";
import { installCommand } from "../../dist/catalog/conventions/install-commands.js";
import { foreignServers, unsupportedWords } from "../../dist/catalog/conventions/unsupported.js";
import { HOW_TO_FETCH } from "../../dist/catalog/conventions/web-fetch.js";
import type { Skill } from "../../dist/catalog/skill.js";
import type { Runtime } from "../../dist/runtime.js";
import { ThreadSkills } from "../../dist/thread/thread-skills.js";
import type { ToolResult } from "../../dist/tools/tool.js";

export interface Use {
  convention: string;
  failure?: string;
}

interface Setting {
  /** The plugin's folder, or else the repository's. */
  source: string;
  originals: Skill[];
  runtime: Runtime;
}

/** A path as the skill writes it, and the size of the file that it means in the repository. */
interface NamedFile {
  convention: string;
  written: string;
  size: number;
}

const TAIL = String.raw`(?:/[\p{L}\p{N}_.@+\-]*[\p{L}\p{N}_]|/\.\.)+`;

function namedFiles({ body, folder }: Skill, { source, originals }: Setting): NamedFile[] {
  const starts: [convention: string, pattern: string, folder: string][] = [
    ["`{baseDir}`", String.raw`\{baseDir\}`, folder],
    ["`$CLAUDE_SKILL_DIR`", String.raw`\$\{?CLAUDE_SKILL_DIR\}?`, folder],
    ["`$CLAUDE_PLUGIN_ROOT` and its like", String.raw`\$\{?\w*PLUGIN_ROOT\}?`, source],
    [
      "The author's name for the folder, such as `$SKILL_DIR`",
      String.raw`\$\{?SKILL_\w+\}?|<[\w\-]*skill[\w\-]*>`,
      folder,
    ],
    ["Another agent's skills folder", String.raw`(?:~/\.\w+|\$CODEX_HOME|(?<![\w/])\.\w+)/skills`, dirname(folder)],
    ["../", String.raw`(?<![\w/.\}])\.\.`, folder],
    ["A path relative to the skill", String.raw`(?<![\w/.\}>\-])(?=[\w.])(?!\.\.)[\w.\-]+`, ""],
  ];
  return starts.flatMap(([convention, start, base]) => {
    const found = new Map(
      [...body.matchAll(new RegExp(`(?:${start})(${TAIL})`, "gu"))].map(([all, tail]) => [all, tail]),
    );
    return [...found].flatMap(([written, tail]) => {
      const file = base ? join(base, convention === "../" ? `..${tail}` : tail) : join(folder, written);
      if (!existsSync(file) || !statSync(file).isFile()) return [];
      const isSiblings = originals.some((other) => file.startsWith(`${other.folder}/`));
      const outward = isSiblings ? "`../other-skill/…`" : "`../` to a file outside any skill";
      return [{ convention: convention === "../" ? outward : convention, written, size: statSync(file).size }];
    });
  });
}

/** Each file must be found by `read_file`, and reach a sandboxed command whole. */
async function tryFiles(files: NamedFile[], thread: ThreadSkills): Promise<Use[]> {
  if (files.length === 0) return [];
  const call = async (name: string, args: Record<string, string>): Promise<ToolResult> =>
    (
      (await thread.call({ id: randomUUID(), name, args }, { decide: () => ({ type: "approve" }) })) as {
        result: ToolResult;
      }
    ).result;
  const command = files.map(
    ({ written }, index) =>
      `printf '#${index}='; cat ${written.startsWith("<") ? `"${written}"` : written} 2>/dev/null | wc -c`,
  );
  const output = (await call("run_command", { command: command.join("\n") })).text;
  const uses = new Map<string, string | undefined>();
  for (const [index, { convention, written, size }] of files.entries()) {
    const { ok, text } = await call("read_file", { path: written });
    const isRead = ok || text.includes("is not text");
    // A skill that brings its own tools and no scripts is given no shell.
    const isWhole =
      new RegExp(`#${index}= *${size}$`, "m").test(output) || !thread.state.boundTools.includes("run_command");
    uses.set(
      convention,
      uses.get(convention) ?? (isRead && isWhole ? undefined : `${written} (${isRead ? "command" : "read_file"})`),
    );
  }
  return [...uses].map(([convention, failure]) => ({ convention, failure }));
}

export async function usesOf(original: Skill, setting: Setting): Promise<Use[]> {
  const { runtime, originals } = setting;
  const { body } = original;
  const skill = runtime.catalog.entries
    .map((entry) => entry.skill)
    .find((each) => each?.name === original.name && each.body === body);
  const isInstalled = skill !== undefined && runtime.catalog.find(skill.name) === skill;
  const uses: Use[] = [
    { convention: "A SKILL.md that installs", failure: isInstalled ? undefined : "It is not in the catalog." },
  ];
  if (!isInstalled) return uses;

  // This is the agent that follows the text, as a forked skill's sub-agent does. Only its tool list matters, so no
  // sub-agent is ever started, and no server is either.
  const services = { ...runtime, toolSources: [runtime.builtInTools], refresh: async () => {} };
  const empty = new ThreadSkills(services, {
    id: randomUUID(),
    isCleanStart: true,
    state: { loadedSkills: [skill.name] },
    ...(!skill.isForked && { runSubagent: () => Promise.reject(new Error("The census starts no sub-agent.")) }),
  });
  const thread = empty.with((await empty.prepare()).update);
  uses.push(...(await tryFiles(namedFiles(original, setting), thread)));
  await thread.endTurn();

  const note = (convention: string, isUsed: unknown, works: boolean, failure = "It has no effect."): void => {
    if (isUsed) uses.push({ convention, failure: works ? undefined : failure });
  };
  const isBound = (tool: string): boolean => thread.state.boundTools.includes(tool);
  const filled = filledBody(skill, { catalog: thread.catalog, thread: "census", arguments: "CANARY-1 CANARY-2" });
  const prose = body.replace(/^ *(`{3,}).*?^ *\1/gms, "");
  const frontMatter = /^---.*?\n---/s.exec(readFileSync(original.path, "utf8"))?.[0] ?? "";
  const names = [...body.matchAll(/(?<![\w/:.-])(?:\$|[a-z][\w-]*:)([a-z][\w-]*)/g)].flatMap(([name, last]) =>
    originals.some((other) => [other.name, basename(other.folder)].includes(last)) ? [name] : [],
  );
  const codexFile = join(original.folder, "agents", "openai.yaml");
  const isExplicit = existsSync(codexFile) && /allow_implicit_invocation: false/.test(readFileSync(codexFile, "utf8"));

  note("`$ARGUMENTS`", body.includes("$ARGUMENTS"), filled.includes("CANARY") && !filled.includes("$ARGUMENTS"));
  note(
    "`$N` beside an `argument-hint`",
    /^argument-hint/m.test(frontMatter) && /\$\d\b/.test(prose),
    filled.includes("CANARY"),
  );
  note("`` !`command` ``", /(^|\s)!`[^`\n]+`/.test(prose), isBound("run_command") && filled.includes("(output of `"));
  note(
    "`plugin:skill` or `$skill`",
    names.length,
    names.every((name) => thread.catalog.resolve(name)),
    names.join(),
  );
  note("Sub-agents", /\bsub-?agents?\b|\bTask tool\b/i.test(body) && !skill.isForked, isBound("delegate"));
  note("`AskUserQuestion` and its like", /AskUserQuestion|request_user_input/.test(body), isBound("ask_user"));
  note("VS Code's `input:` variables", /\$\{input:/.test(body), !/\$\{input:/.test(filled));
  note("`context: fork`", /^context: *fork/m.test(frontMatter), skill.isForked);
  note("`allowed-tools`", /^allowed-tools:\s*\S/m.test(frontMatter), skill.allowedTools.length > 0);
  note(
    "`disable-model-invocation`, or Codex's policy",
    isExplicit || /^disable-model-invocation: *true/m.test(frontMatter),
    skill.userOnly,
  );
  note("`user-invocable: false`", /^user-invocable: *false/m.test(frontMatter), skill.modelOnly);
  note(
    "OpenClaw's `requires.bins` and `.env`",
    /requires.*\b(bins|anyBins|env)"?: *\[\s*"/s.test(frontMatter),
    Object.values(skill.requires).flat().length > 0,
  );
  note("OpenClaw's `os`", /\bos"?: *\[/.test(frontMatter), skill.platforms.length > 0);

  // An entry that cannot be used is among the ignored fields below, and fails the skill there.
  const installs = (skill.installers ?? []).map((installer) => installCommand(installer, skill));
  const isByAgent = installs.some(({ by }) => by === "agent");
  const declaresInstall = /\binstall"?:\s*[[-]/.test(frontMatter);
  note("OpenClaw's `install`, as a command for the agent", declaresInstall && isByAgent, isBound("run_command"));
  note("OpenClaw's `install`, only as advice for a person", declaresInstall && !isByAgent, installs.length > 0);
  note(
    "`WebFetch` or `web_fetch`",
    /\b(WebFetch|web_fetch)\b/.test(body),
    isBound("run_command") && filled.includes(HOW_TO_FETCH),
  );
  const dataFolder = /\$\{?CLAUDE_PLUGIN_DATA\b/;
  note("`$CLAUDE_PLUGIN_DATA`", dataFolder.test(body), !dataFolder.test(filled));

  for (const field of skill.ignoredFields) note(`The field \`${field}\``, true, false);
  for (const [kind, pattern] of Object.entries(unsupportedWords))
    note(`Another agent's ${kind}`, body.match(pattern), false, body.match(pattern)?.[0]);
  note("Tools of an MCP server that it does not bring", foreignServers(skill).length, false, foreignServers(skill)[0]);
  return uses;
}
