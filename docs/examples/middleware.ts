import { ChatOpenAI } from "@langchain/openai";
import { createAgent } from "langchain";
import { skillsMiddleware } from "skillgate/langchain";

const model = new ChatOpenAI({ model: process.env.SKILLGATE_MODEL });
const skills = skillsMiddleware();
const agent = createAgent({ model, middleware: [skills] }).withConfig({ recursionLimit: 1000 });
const { messages, loadedSkills } = await agent.invoke({ messages: [{ role: "user", content: "请查询北京天气" }] });
console.log(loadedSkills, messages.at(-1)?.text);
await skills.close();
