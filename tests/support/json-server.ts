import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * A server on loopback for one test. `answer(body, request)` gives `{ status?, json }`, or `{ events, isHeld? }` for a
 * stream of events that are named by their `type`.
 */
export async function startJsonServer(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || "null");
    requests.push({ url: request.url, body });
    const { status = 200, json, events, isHeld } = answer(body, request);
    response.writeHead(status, { "content-type": events ? "text/event-stream" : "application/json" });
    for (const event of events ?? []) response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    if (!isHeld) response.end(JSON.stringify(json));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
  return { server, requests, url: `http://127.0.0.1:${server.address().port}` };
}
