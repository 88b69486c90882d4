import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const tickets = [
  { id: 6204, title: "VPN drops every hour", words: /vpn/i, status: "in progress", assignee: "Ondine" },
  { id: 6377, title: "Boardroom projector flickers", words: /projector|投影/i, status: "open", assignee: "Thaddeus" },
  { id: 6418, title: "Shared mailbox is full", words: /mail|邮/i, status: "waiting", assignee: "Ximena" },
  { id: 6592, title: "Laptop battery is swollen", words: /battery|电池/i, status: "open", assignee: "Leofric" },
];
const reply = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const refuse = (text) => ({ isError: true, content: [{ type: "text", text }] });
const annotations = { readOnlyHint: true };

const server = new McpServer({ name: "helpdesk", version: "1.0.0" });
server.registerTool(
  "search_tickets",
  { description: "Search tickets by keyword.", inputSchema: z.object({ query: z.string() }), annotations },
  ({ query }) => {
    const found = tickets.filter(({ id, words }) => words.test(query) || query.includes(String(id)));
    if (!found.length) return refuse(`No ticket matches "${query}". Try the name of the device or service.`);
    return reply(found.map(({ id, title }) => ({ ticket_id: id, title })));
  },
);
server.registerTool(
  "get_ticket",
  { description: "Get a ticket's status and assignee.", inputSchema: z.object({ ticket_id: z.int() }), annotations },
  ({ ticket_id }) => {
    const ticket = tickets.find(({ id }) => id === ticket_id);
    if (!ticket) return refuse(`There is no ticket ${ticket_id}. Find its number with search_tickets.`);
    const { title, status, assignee } = ticket;
    return reply({ ticket_id, title, status, assignee });
  },
);
await server.connect(new StdioServerTransport());
