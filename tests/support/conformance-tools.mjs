// A skill's MCP server with the tools that the conformance suite's server scenarios ask for.
import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const server = new Server({ name: "fixtures", version: "1.0.0" }, { capabilities: { tools: {} } });
const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const string = { type: "string" };
const text = (value) => ({ content: [{ type: "text", text: value }] });
const ask = async (properties, message = "Fill this in.") => {
  const params = { message, requestedSchema: { type: "object", properties } };
  return text(
    `Elicitation completed: ${JSON.stringify(await server.request({ method: "elicitation/create", params }))}`,
  );
};
const options = ["option1", "option2", "option3"];
const titled = ["value1", "value2", "value3"].map((value) => ({ const: value, title: value.toUpperCase() }));

const tools = {
  test_simple_text: () => text("Plain text."),
  test_image_content: () => ({ content: [{ type: "image", mimeType: "image/png", data: pixel }] }),
  test_error_handling: () => ({ ...text("It failed on purpose."), isError: true }),
  test_elicitation: ({ message }) => ask({ username: string, email: string }, message),
  test_elicitation_sep1034_defaults: () =>
    ask({
      name: { ...string, default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { ...string, enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  test_elicitation_sep1330_enums: () =>
    ask({
      untitledSingle: { ...string, enum: options },
      titledSingle: { ...string, oneOf: titled },
      legacyEnum: { ...string, enum: ["opt1", "opt2", "opt3"], enumNames: ["One", "Two", "Three"] },
      untitledMulti: { type: "array", items: { ...string, enum: options } },
      titledMulti: { type: "array", items: { anyOf: titled } },
    }),
  json_schema_2020_12_tool: () => text("Done."),
};
const inputSchema = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  $defs: { address: { type: "object", properties: { city: string } } },
  properties: { message: string, address: { $ref: "#/$defs/address" } },
  additionalProperties: false,
};

server.setRequestHandler("tools/list", () => ({
  tools: Object.keys(tools).map((name) => ({ name, description: name, inputSchema })),
}));
server.setRequestHandler("tools/call", ({ params }) => tools[params.name](params.arguments));
await server.connect(new StdioServerTransport());
