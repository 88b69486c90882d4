import { Client } from "@langchain/langgraph-sdk";

const { API_URL: apiUrl, API_KEY: apiKey, CRM_TOKEN: token } = process.env;
const client = new Client({ apiUrl, apiKey, defaultHeaders: { "skillgate-credential-crm-token": token } });
const input = { messages: [{ role: "user", content: "/crm Who are my customers?" }] };
console.log(await client.runs.wait(null, "agent", { input }));
