import { Hono } from "hono";

const allowedOrigin = /^(https:\/\/(eu\.)?smith\.langchain\.com|https?:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)$/;

/** For `http.app` in langgraph.json. CORS alone only hides the reply, so any web page could still start a run. */
export const app: Hono = new Hono().use(async (context, next) => {
  const origin = context.req.header("origin");
  if (origin && !allowedOrigin.test(origin)) return context.text("Only Studio's and local origins are allowed.", 403);
  return next();
});
