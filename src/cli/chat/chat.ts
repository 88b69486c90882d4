// cli/chat/ is the interactive terminal: it reads lines, runs a turn for each, draws the answer as Markdown and asks
// for approvals. This file is the main loop.

import { randomUUID } from "node:crypto";
import type { CompleterResult } from "node:readline";
import type { BaseMessage } from "@langchain/core/messages";
import type { SkillAgent } from "../../adapters/graph/skill-agent.js";
import { resumeOptions } from "../terminal/resume-options.js";
import { complete, helpText, isQuitCommand, skillsText } from "./commands.js";
import { completePath } from "./complete-path.js";
import { History } from "./history.js";
import { LineInput } from "./line-input.js";
import { askTrust } from "./questions.js";
import { showRecap } from "./recap.js";
import { showTurn } from "./show-turn.js";
import { PROMPT, show } from "./status.js";

/** Talks with the agent on standard input and output until the user leaves or the input ends. */
export async function chat(options: { agent: SkillAgent; thread?: string; historyFile: string }): Promise<void> {
  const { agent, historyFile } = options;
  let thread = options.thread ?? randomUUID();
  const workspace = agent.workspace(thread);
  const dir = workspace.isUsersFolder ? workspace.folder : undefined;
  let commands: string[] = [];
  const takeTurn = async (message?: string): Promise<void> => {
    const ran = await showTurn(agent, thread, message, input);
    if (ran.length > 0) commands = ran;
  };
  const completer = (line: string): CompleterResult => {
    agent.catalog.refresh();
    return completePath(line, dir ? [dir, "."] : ["."]) ?? complete(line, agent.catalog.skills);
  };
  const input = new LineInput();
  agent.askForTrust((request) => askTrust(input, request));
  try {
    // Piped lines were not typed, so they are not for recalling.
    const history = input.isTerminal ? new History(historyFile, (message) => show(message, "yellow")) : undefined;
    if (input.isTerminal) show("Type a message, /skills to list the skills, /help for help, or q to leave.");
    if (dir) show(`Working in ${dir}`, "dim");
    if (workspace.repositoryAbove)
      show(
        `Git does not work in a part of a repository. For git, use --dir ${JSON.stringify(workspace.repositoryAbove)}`,
        "yellow",
      );
    await showThread(agent, thread);
    await takeTurn();
    while (true) {
      if (input.isTerminal) show("");
      const line = await input.read(PROMPT, { history: history?.lines ?? [], completer });
      const message = line?.trim();
      if (message === undefined || isQuitCommand(message)) break;
      if (message === "") continue;
      history?.add(message);
      agent.catalog.refresh();
      if (message === "/help") {
        show(helpText());
      } else if (message === "/skills") {
        show(skillsText(agent.catalog.skills, (await readThread(agent, thread)).loadedSkills));
      } else if (message === "/output") {
        show(commands.join("\n\n") || "No command has run yet.");
      } else if (message === "/new") {
        commands = [];
        thread = randomUUID();
        await showThread(agent, thread);
      } else {
        await takeTurn(message);
      }
    }
    if ((await readThread(agent, thread)).messages.length > 0)
      show(`Resume with: skillgate chat ${resumeOptions(agent, thread)}`, "dim");
  } finally {
    input.close();
  }
}

async function readThread(
  agent: SkillAgent,
  thread: string,
): Promise<{ messages: BaseMessage[]; loadedSkills: string[] }> {
  const { values } = await agent.getState({ configurable: { thread_id: thread } });
  return { messages: values.messages ?? [], loadedSkills: values.loadedSkills ?? [] };
}

async function showThread(agent: SkillAgent, thread: string): Promise<void> {
  const { messages, loadedSkills } = await readThread(agent, thread);
  const skills = loadedSkills.length > 0 ? ` (skills: ${loadedSkills.join(", ")})` : "";
  show(`${messages.length > 0 ? "Resumed" : "New"} thread ${thread}${skills}`, "dim");
  showRecap(messages);
}
