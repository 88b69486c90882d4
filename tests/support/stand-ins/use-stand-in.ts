import { onTestFinished, vi } from "vitest";

/** Starts a stand-in and points the environment at it, both until the current test ends. */
export async function useStandIn(start) {
  const standIn = await start();
  for (const [name, value] of Object.entries(standIn.env)) vi.stubEnv(name, value);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await standIn.close();
  });
  return standIn;
}
