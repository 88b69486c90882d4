import { createSkillAgent } from "skillgate";

const agent = await createSkillAgent();
const { messages, loadedSkills } = await agent.invoke(
  { messages: [{ role: "user", content: "请查询北京天气" }] },
  { configurable: { thread_id: "demo" } },
);
console.log(loadedSkills, messages.at(-1)?.text);
await agent.close();
