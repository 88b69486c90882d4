import { Hono } from "hono";

const allowedOrigin = /^(https:\/\/(eu\.)?smith\.langchain\.com|https?:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)$/;

/**
 * `http.app` in langgraph.json points here. CORS alone only hides the reply, so without this check any web page could
 * start a run.
 */
export const app: Hono = new Hono().use(async (context, next) => {
  const origin = context.req.header("origin");
  if (origin && !allowedOrigin.test(origin)) return context.text("Only Studio's and local origins are allowed.", 403);
  return next();
});
