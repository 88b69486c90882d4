import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { expect, onTestFinished, vi } from "vitest";
import { binary } from "./cli.js";

/** Runs the built command in a real terminal, on a tmux server of its own that ends with the test. */
export function openTerminal(args, { env = {}, columns = 80, rows = 24, program = binary } = {}) {
  const socket = `skillgate-${randomUUID()}`;
  const tmux = (...words) =>
    execFileSync("tmux", ["-u", "-L", socket, ...words], { encoding: "utf8", env: { ...process.env, ...env } });
  // The shell outlives the command, so that its last screen and its status can be read.
  const command = ["sh", "-c", '"$@"; echo "[exit $?]"; exec cat', "sh", process.execPath, program, ...args];
  tmux("new-session", "-d", "-s", "test", "-x", `${columns}`, "-y", `${rows}`, "-c", process.cwd(), ...command);
  onTestFinished(() => void tmux("kill-session", "-t", "test"));

  /** The screen, below everything that has scrolled off it. */
  const screen = () => tmux("capture-pane", "-p", "-S", "-").trimEnd();
  const type = (text) => tmux("send-keys", "-l", "--", text);
  /** Keys by tmux's names: "Enter", "Tab", "Up", "C-c". */
  const press = (...keys) => tmux("send-keys", ...keys);
  return {
    screen,
    type,
    press,
    enter(text) {
      type(text);
      press("Enter");
    },
    paste(text) {
      tmux("set-buffer", "--", text);
      tmux("paste-buffer", "-p");
    },
    waitFor: (textOrPattern) => vi.waitFor(() => expect(screen()).toMatch(textOrPattern), { timeout: 30_000 }),
  };
}
