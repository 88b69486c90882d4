import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { repository, tempFolder } from "./files.js";

/** Puts `performance.now()` ahead until the test ends. The catalog rests by that clock between its looks at the disk. */
export function skipTime(milliseconds) {
  const clock = vi.spyOn(performance, "now");
  const now = clock.getMockImplementation() ?? (() => Object.getPrototypeOf(performance).now.call(performance));
  clock.mockImplementation(() => now() + milliseconds);
  onTestFinished(() => clock.mockRestore());
}

/**
 * A copy of the shipped skills in which one deadline is shorter, since a fake clock does not reach a tool's thread.
 * Fails unless `file` has the `shipped` text.
 */
export function shippedSkillsWith(file, shipped, shorter) {
  const folder = tempFolder();
  cpSync(join(repository, "skills"), folder, { recursive: true });
  const text = readFileSync(join(folder, file), "utf8");
  expect(text).toContain(shipped);
  writeFileSync(join(folder, file), text.replace(shipped, shorter));
  return folder;
}
