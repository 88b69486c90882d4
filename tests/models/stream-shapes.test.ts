import { expect, onTestFinished, test, vi } from "vitest";
import { loadConfig } from "../../src/config/config.js";
import { CompletionReader } from "../../src/models/completion-reader.js";
import { RequestTimer } from "../../src/models/request-timer.js";
import { tempFolder } from "../support/files.js";

const piece = (place, args, name = undefined) => ({ tool_calls: [{ ...place, function: { name, arguments: args } }] });
const written = (text) => [...text].map((content) => ({ content }));
const opening = piece({ index: 0, id: "a" }, "", "look");
const look = ["look", { a: 1 }];
const save = ["save", { b: 2 }];

function read(deltas) {
  const reader = new CompletionReader(["look", "save"]);
  const chunks = deltas.map((delta) => ({ choices: [{ index: 0, delta }] }));
  for (const chunk of chunks) reader.readChunk(chunk);
  const shown = [...chunks, ...reader.lastChunks()].map(({ choices }) => choices[0].delta.content).join("");
  return { shown, calls: reader.raw.calls.map((call) => [call.name, JSON.parse(call.arguments)]) };
}

test.each([
  ["only the first piece has an index", [opening, piece({}, '{"a":1}')], [look]],
  ["later indexes are null", [opening, piece({ index: null, id: null }, '{"a":1}')], [look]],
  ["the index counts pieces", [opening, piece({ index: 1, id: "" }, '{"a"'), piece({ index: 2 }, ":1}")], [look]],
  ["an empty piece comes last", [opening, piece({ index: 0 }, '{"a":1}'), piece({ index: 1, id: "" }, "", "")], [look]],
  [
    "only ids tell mixed pieces apart",
    [
      piece({ id: "a" }, '{"a"', "look"),
      piece({ id: "b" }, '{"b"', "save"),
      piece({ id: "a" }, ":1}"),
      piece({ id: "b" }, ":2}"),
    ],
    [look, save],
  ],
  [
    "two calls share an index and an id",
    [piece({ index: 0, id: "a" }, '{"a":1}', "look"), piece({ index: 0, id: "a" }, '{"b":2}', "save")],
    [look, save],
  ],
  [
    "DeepSeek V3 writes them as text",
    written(
      '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>look\n```json\n{"a":1}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
    ),
    [look],
  ],
  [
    "DeepSeek V3.1 writes them as text",
    written(
      '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>look<｜tool▁sep｜>{"a":1}<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
    ),
    [look],
  ],
  ["Llama writes them as text", written('<|python_tag|>{"name":"look","parameters":{"a":1}}'), [look]],
])("calls are read when %s", (_name, deltas, calls) => {
  expect(read(deltas)).toEqual({ shown: "", calls });
});

test("Seed's reasoning is not shown", () => {
  expect(read(written("<seed:think>Hm.</seed:think>Sunny.")).shown).toBe("Sunny.");
});

test("by default, two minutes of silence after some text are waited out", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const timer = new RequestTimer(undefined, loadConfig({ skills: [tempFolder()] }).settings);
  timer.noteOutput();
  vi.advanceTimersByTime(120_000);
  expect(timer.signal.aborted).toBe(false);
  vi.advanceTimersByTime(600_000);
  expect(timer.signal.aborted).toBe(true);
});
