import { on } from "node:events";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { logText } from "./log-text.js";

const MAX_AHEAD = 32;
const port = parentPort as MessagePort;
const receipts = on(port, "message");
let sent = 0;
for await (const text of logText(workerData.parts, workerData.filter)) {
  port.postMessage(text);
  if (++sent > MAX_AHEAD) await receipts.next();
}
port.postMessage(undefined);
