import { once } from "node:events";
import { serve } from "@hono/node-server";

/** Serves `(Request) => Response` on a free loopback port. `close` may be called twice. */
export async function serveHttp(fetch) {
  const server = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  return {
    origin: `http://127.0.0.1:${server.address().port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
