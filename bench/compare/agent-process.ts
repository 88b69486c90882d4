// One contender in a process of its own, so that none collects another's garbage.
import { openAgent } from "./contenders.js";

const startedAt = performance.now();
const agent = await openAgent(JSON.parse(process.argv[2] as string));
process.send?.({ milliseconds: performance.now() - startedAt });

process.on("message", async ({ thread, text }: { thread?: string; text: string }) => {
  if (!thread) return process.send?.({ bytes: agent.storedBytes() });
  const turnStartedAt = performance.now();
  await agent.turn(thread, text);
  return process.send?.({ milliseconds: performance.now() - turnStartedAt });
});
process.on("disconnect", () => agent.close().then(() => process.exit()));
