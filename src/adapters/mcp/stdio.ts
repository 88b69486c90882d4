import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Config } from "../../config/config.js";
import { createRuntime } from "../../runtime.js";
import { createConnectedServer } from "./create-server.js";
import { Session } from "./session.js";
import { watchSkills } from "./watch.js";

/** Serves the one client that started this process, until it closes our input. */
export function serveOverStdio(config: Config): { ended: Promise<void>; close(): Promise<void> } {
  const runtime = createRuntime(config);
  const session = new Session(runtime);
  const stopWatching = watchSkills(runtime, () => [session]);
  const transport = new StdioServerTransport();
  const onerror = ({ message }: Error): void => console.error(`skillgate: ${message}`);
  const connection = serveStdio(() => createConnectedServer(session), { transport, onerror });
  const { onclose } = transport;
  return {
    ended: new Promise((resolve) => {
      transport.onclose = () => resolve(onclose?.());
    }),
    async close() {
      stopWatching();
      await connection.close();
      await runtime.close();
      process.stdin.destroy();
    },
  };
}
