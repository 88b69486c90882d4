// What real providers refuse, all in one. It shares no code with src/, so that it can disagree with it.

const validName = /^[A-Za-z][A-Za-z0-9_-]{0,63}$/;
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** Why a provider would refuse the request, if one would. `issued` maps call ids to what was sent with them. */
export function refusalOf(body, issued) {
  const [first] = [...toolFaults(body), ...messageFaults(body.messages ?? []), ...replayFaults(body, issued)];
  return first;
}

const assistants = (body) => body.messages.filter(({ role }) => role === "assistant");
const callIds = (body) => body.messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
const blocks = (body) => body.messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));

/** Rules that only some providers have, and that may contradict another's. Each refusal is in that provider's words. */
export const providerRules = {
  *openai(body) {
    if (/^gpt-6/.test(body.model) && body.tools)
      yield `Function tools with reasoning_effort are not supported for ${body.model} in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.`;
    if (callIds(body).some((id) => id.length > 40)) yield "Invalid 'messages[1].tool_calls[0].id': string too long.";
    for (const { type, image_url: image } of blocks(body)) {
      if (!["text", "image_url", "file", "input_audio"].includes(type)) yield `Invalid value: '${type}'.`;
      if (type === "image_url" && !/^https?:|;base64,iVBOR/.test(image.url)) yield "You uploaded an unsupported image.";
    }
  },
  *deepseek(body) {
    if (assistants(body).some((message) => typeof message.reasoning_content !== "string"))
      yield "The `reasoning_content` in the thinking mode must be passed back to the API.";
    if (blocks(body).some(({ type }) => type !== "text"))
      yield "Failed to deserialize the JSON body into the target type: unknown variant `image_url`, expected `text`";
  },
  *mistral(body) {
    const id = callIds(body).find((one) => !/^[a-zA-Z0-9]{9}$/.test(one));
    if (id) yield `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`;
    if (/tool,user/.test(body.messages.map(({ role }) => role))) yield "Unexpected role 'user' after role 'tool'";
    const extra = /"(reasoning\w*|extra_content)":/.exec(JSON.stringify(body.messages));
    if (extra) yield `body.messages.assistant.${extra[1]}: Extra inputs are not permitted`;
  },
  *gemini(body) {
    if (assistants(body).some(({ tool_calls: calls }) => calls && !calls[0].extra_content?.google?.thought_signature))
      yield "Function call is missing a thought_signature in functionCall parts.";
  },
  *dashscope(body) {
    if (!body.stream && body.enable_thinking !== false)
      yield "parameter.enable_thinking must be set to false for non-streaming calls";
  },
  *databricks(body) {
    if (body.stream_options) yield 'json: unknown field "stream_options"';
  },
};

/** One token for a Chinese character, and one for four others. */
export function countTokens({ messages, tools = "" }) {
  const texts = messages.flatMap(({ content, reasoning_content, tool_calls }) => [
    ...[content ?? ""].flat().map((part) => (typeof part === "string" ? part : (part.text ?? ""))),
    reasoning_content,
    ...(tool_calls ?? []).map((call) => call.function.name + call.function.arguments),
  ]);
  const text = texts.join("") + JSON.stringify(tools);
  const ascii = text.replace(/\P{ASCII}+/gu, "").length;
  return Math.ceil(ascii / 4) + (text.length - ascii) + 4 * messages.length;
}

function* toolFaults({ tools, tool_choice: choice = "auto" }) {
  if (choice !== "auto") yield `tool_choice must be "auto", not ${JSON.stringify(choice)}.`;
  if (!tools) return;
  if (tools.length < 1 || tools.length > 128) yield `tools must have 1 to 128 entries, not ${tools.length}.`;
  const names = new Set();
  for (const { name, parameters } of tools.map((tool) => tool.function)) {
    if (!validName.test(name)) yield `The tool name "${name}" is invalid.`;
    if (names.has(name)) yield `The tool name "${name}" is not unique.`;
    names.add(name);
    if (parameters?.type !== "object") yield `${name}: the root of parameters must be an object.`;
    yield* schemaFaults(parameters, name);
  }
}

function* schemaFaults(schema, path) {
  if (!isObject(schema)) return;
  const { type, items, properties = {}, required = [], pattern, maxLength } = schema;
  for (const key of ["$ref", "$schema", "$defs", "definitions"]) if (key in schema) yield `${path}: unknown "${key}".`;
  if (Array.isArray(type)) yield `${path}: type must not be a list.`;
  if (type && schema.anyOf) yield `${path}: type must not stand beside anyOf.`;
  if (type === "array" && !isObject(items)) yield `${path}: an array needs items.`;
  if (pattern !== undefined && !/^\^.*\$$/s.test(pattern)) yield `${path}: a pattern must start with ^ and end with $.`;
  if (/\\p\{/.test(pattern)) yield `${path}: invalid number in curly brackets.`;
  if (type === "any") yield `${path}: unrecognized schema.`;
  if (maxLength >= 2000) yield `${path}: maxLength ${maxLength} makes the grammar too large.`;
  for (const name of required) if (!Object.hasOwn(properties, name)) yield `${path}: required "${name}" is undefined.`;
  for (const [name, field] of Object.entries(properties)) yield* schemaFaults(field, `${path}.${name}`);
  for (const key of ["items", "additionalProperties", "anyOf", "oneOf", "allOf"]) {
    for (const child of [schema[key]].flat()) yield* schemaFaults(child, `${path}.${key}`);
  }
}

function* messageFaults(messages) {
  if (!messages.some(({ role }) => role === "user")) yield "messages has no user message.";
  const unanswered = new Set();
  for (const [index, { role, content, tool_calls: calls, tool_call_id: id }] of messages.entries()) {
    const place = `messages[${index}]`;
    if (!["system", "developer", "user", "assistant", "tool"].includes(role)) yield `${place}: unknown role ${role}.`;
    if (index > 0 && ["system", "developer"].includes(role)) yield `${place}: a system message must come first.`;
    if (typeof content === "string" && !content.isWellFormed()) yield `${place}: a lone surrogate in the text.`;
    if (role === "tool") {
      if (!unanswered.delete(id)) yield `${place}: the result ${id} answers no open call.`;
      const isText = [content].flat().every((part) => typeof part === "string" || part?.type === "text");
      if (!isText) yield `${place}: a tool result must be text.`;
      continue;
    }
    if (unanswered.size > 0) yield `${place}: the calls ${[...unanswered]} have no result.`;
    if (role === "assistant" && !calls && !content?.length) yield `${place}: an assistant message must not be empty.`;
    if (calls?.length === 0) yield `${place}: tool_calls must not be empty.`;
    for (const call of calls ?? []) {
      if (!call.id || unanswered.has(call.id)) yield `${place}: a call id is missing or repeated.`;
      unanswered.add(call.id);
      if (!validName.test(call.function.name)) yield `${place}: the name "${call.function.name}" is invalid.`;
      if (!isJsonObject(call.function.arguments)) yield `${place}: arguments must be a JSON object.`;
    }
  }
  if (unanswered.size > 0) yield `The calls ${[...unanswered]} have no result.`;
}

function* replayFaults({ messages = [] }, issued) {
  for (const [index, { tool_calls: calls, reasoning_content: reasoning }] of messages.entries()) {
    for (const call of calls ?? []) {
      const signature = call.extra_content?.google?.thought_signature;
      const sent = issued.get(call.id) ?? [{}];
      if (!sent.some((was) => was.reasoning === undefined || was.reasoning === reasoning)) {
        yield `messages[${index}]: reasoning_content must be passed back unchanged.`;
      }
      if (!sent.some((was) => was.signature === undefined || was.signature === signature)) {
        yield `messages[${index}]: the thought_signature is missing or corrupted.`;
      }
    }
  }
}

function isJsonObject(text) {
  try {
    return isObject(JSON.parse(text));
  } catch {
    return false;
  }
}
