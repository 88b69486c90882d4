import { createAgent } from "langchain";
import { createSkillAgent } from "skillgate";
import { skillsMiddleware } from "skillgate/langchain";
import { call, scenario } from "skillgate/testing";
import { onTestFinished } from "vitest";

async function createMiddlewareAgent({ model, tools, checkpointer, ...settings }) {
  const middleware = skillsMiddleware(settings);
  const agent = createAgent({ model, tools, checkpointer, middleware: [middleware] });
  return Object.assign(agent.withConfig({ recursionLimit: 1000 }), { close: middleware.close });
}

function closedAfterTest(create) {
  return async (options = {}) => {
    const made = await create(options);
    onTestFinished(() => made.close());
    return made;
  };
}

/** For `describe.each`: `start(options)` gives a scenario, and `create(options)` a bare agent. */
export const adapters = Object.entries({ graph: createSkillAgent, skillsMiddleware: createMiddlewareAgent }).map(
  ([name, create]) => ({
    name,
    create: closedAfterTest(create),
    start: closedAfterTest((options) => scenario({ ...options, createAgent: create })),
  }),
);

export const load = (name) => call("load_skill", { name });
