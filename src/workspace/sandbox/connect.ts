// Joins a command to the network that it may use, and to the servers of its turn.
import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";
import type { Command, CommandResult } from "./command.js";
import { Gateway } from "./gateway.js";
import type { HostGrants } from "./hosts.js";
import { PROXY_PORT } from "./loopback.js";
import { withNetworkEnvironment } from "./network-environment.js";
import { hasOneSocket, listeningPorts } from "./processes.js";
import type { Servers } from "./servers.js";

type Launch = (command: Command) => Promise<CommandResult>;

/** Under bubblewrap, the command gets a loopback of the turn's own, with the proxy on it. */
export async function connectOnLinux(
  command: Command,
  servers: Servers,
  bubblewrap: string,
  launch: Launch,
): Promise<CommandResult> {
  const access = await servers.prepare(command);
  const hosts = command.network ? undefined : command.hosts;
  const loopback = hosts && (await servers.borrowLoopback(bubblewrap));
  const gateway = loopback && new Gateway(loopback.listener, hosts);
  let portsBefore = [PROXY_PORT];
  let isUnused = false;
  try {
    // A launch lasts as long as its sandbox, so the result comes sooner if processes are kept.
    const result = await new Promise<CommandResult>((resolve, reject) => {
      const ended = launch({
        ...(loopback || command.network ? withNetworkEnvironment(command, loopback && PROXY_PORT) : command),
        entry: loopback?.entry,
        stopSignal: gateway?.stopSignal,
        background: {
          otherPids: servers.pids,
          onStart(pid) {
            if (!loopback || servers.pids.length > 0) portsBefore = listeningPorts(pid);
            // Any sooner, a server could change a path while bubblewrap mounts it.
            servers.resume();
          },
          async shouldKeep(pid) {
            // A command that needs a host will run again, and start its servers again. Nor is one kept whose processes
            // cannot be inspected.
            if (!gateway?.needsHost && (await servers.awaitStart(pid, portsBefore).catch(() => false)))
              return !gateway?.needsHost;
            isUnused = hasOneSocket(pid);
            return false;
          },
          onKept(pid, result, kill) {
            const end = async (): Promise<void> => {
              kill();
              await ended;
            };
            servers.keep({ pid, command, access, end }).then(() => resolve(result), reject);
          },
        },
      });
      ended.then(resolve, reject);
    });
    return { ...result, refusedHosts: gateway?.refused };
  } finally {
    await servers.pause();
    gateway?.close();
    if (loopback) servers.returnLoopback(loopback, isUnused);
  }
}

/** Under Seatbelt, the proxy is on the machine's own loopback, at the one port that the command may connect to. */
export async function connectOnMacOs(command: Command, hosts: HostGrants, launch: Launch): Promise<CommandResult> {
  const listener: Server = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const gateway = new Gateway(listener, hosts);
  try {
    const connected = withNetworkEnvironment(command, (listener.address() as AddressInfo).port);
    return { ...(await launch({ ...connected, stopSignal: gateway.stopSignal })), refusedHosts: gateway.refused };
  } finally {
    gateway.close();
    listener.close();
  }
}
