import { Client } from "@langchain/langgraph-sdk";

const client = new Client({ apiUrl: process.env.API_URL ?? "http://127.0.0.1:2024", apiKey: process.env.API_KEY });
const { thread_id } = await client.threads.create();
const input = { messages: [{ role: "user", content: "What is the weather in Beijing?" }] };
for await (const part of client.runs.stream(thread_id, "agent", { input, streamMode: "messages-tuple" })) {
  console.log(part);
}
