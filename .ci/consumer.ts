// .ci/package compiles this, as a user's program, against the packed package. It is never run.
import { createAgent } from "langchain";
import { type AgentEvent, createSkillAgent, type LocalTool, openCatalog, type SkillAgent } from "skillgate";
import { auth } from "skillgate/auth";
import { graph } from "skillgate/graph";
import { skillsMiddleware } from "skillgate/langchain";
import { app } from "skillgate/origin-guard";
import { call, scenario, scriptedModel } from "skillgate/testing";

const model = scriptedModel([call("load_skill", { name: "dice" }), "Done."]);
const events: AgentEvent[] = [];
const agent: SkillAgent = await createSkillAgent({ model, onEvent: (event) => events.push(event) });
const { loadedSkills } = await agent.invoke({ messages: [{ role: "user", content: "Roll." }] });
loadedSkills satisfies string[];

const hosted = createAgent({ model, middleware: [skillsMiddleware({ skills: ["skills"] })] });
(await hosted.invoke({ messages: [] })).loadedSkills satisfies string[];

const [best] = await (await openCatalog()).search("dice", { limit: 1 });
best?.name satisfies string | undefined;
(await (await scenario()).say("Roll.", "Done.")).answer satisfies string;

export const tool: LocalTool<{ sides: number }> = { name: "roll", description: "Roll.", run: ({ sides }) => sides };
export const served = { app, auth, agent: graph() };

// Each of these would compile if a type had decayed to `any`.
// @ts-expect-error
await createSkillAgent({ skill: [] });
// @ts-expect-error
skillsMiddleware({ maxModelCalls: "many" });
// @ts-expect-error
loadedSkills satisfies number;
