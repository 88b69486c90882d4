import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const products = [
  { sku: "FN-2291", name: "Standing desk", words: /desk|桌/i, stock: { leeds: 412, rotterdam: 935 } },
  { sku: "LT-8047", name: "LED floor lamp", words: /lamp|灯/i, stock: { leeds: 1786, rotterdam: 853 } },
  { sku: "CH-5530", name: "Mesh office chair", words: /chair|椅/i, stock: { leeds: 2164, rotterdam: 3709 } },
  { sku: "KB-1178", name: "Wireless keyboard", words: /keyboard|键盘/i, stock: { leeds: 5021, rotterdam: 2447 } },
];
const reply = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const refuse = (text) => ({ isError: true, content: [{ type: "text", text }] });
const annotations = { readOnlyHint: true };

const server = new McpServer({ name: "inventory", version: "1.0.0" });
server.registerTool(
  "search_products",
  { description: "Search the product catalog by name.", inputSchema: z.object({ query: z.string() }), annotations },
  ({ query }) => {
    const found = products.filter(({ sku, words }) => words.test(query) || query.toUpperCase().includes(sku));
    if (!found.length) return refuse(`Nothing matches "${query}". We carry desks, lamps, chairs and keyboards.`);
    return reply(found.map(({ sku, name }) => ({ sku, name })));
  },
);
server.registerTool(
  "get_stock",
  {
    description: "Units on hand for a SKU, in one warehouse or in total.",
    inputSchema: z.object({ sku: z.string(), warehouse: z.enum(["leeds", "rotterdam"]).optional() }),
    annotations,
  },
  ({ sku, warehouse }) => {
    const product = products.find((product) => product.sku === sku.toUpperCase());
    if (!product) return refuse(`Unknown SKU "${sku}". Find the SKU with search_products.`);
    const { name, stock } = product;
    const units = warehouse ? stock[warehouse] : stock.leeds + stock.rotterdam;
    return reply({ sku, name, warehouse: warehouse ?? "all", units });
  },
);
await server.connect(new StdioServerTransport());
