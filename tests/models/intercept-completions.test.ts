import { ChatOpenAI, ChatOpenAICompletions } from "@langchain/openai";
import { scriptedModel } from "skillgate/testing";
import { expect, onTestFinished, test } from "vitest";
import { interceptCompletions } from "../../src/models/intercept-completions.js";
import { startEndpoint } from "../support/endpoint.js";

const look = { type: "function", function: { name: "look", parameters: { type: "object", properties: {} } } };

test.each([ChatOpenAI, ChatOpenAICompletions])(
  "every request of a view of $name is intercepted and keeps its settings, and the model itself is unchanged",
  async (Model) => {
    const endpoint = await startEndpoint(() => "Hello.");
    onTestFinished(endpoint.close);
    const model = new Model({ model: "m", apiKey: "key", temperature: 0.3, configuration: { baseURL: endpoint.url } });
    const view = interceptCompletions(
      model,
      (send) => (request, options) => send({ ...request, model: "intercepted" }, options),
    );
    for (const runnable of [view, view.bindTools([look]), view.withConfig({ tags: ["a"] }), model]) {
      await runnable.invoke("Hi.");
      await (await runnable.stream("Hi.")).pipeTo(new WritableStream());
    }
    expect(endpoint.requests.map(({ model }) => model)).toEqual([...Array(6).fill("intercepted"), "m", "m"]);
    expect(endpoint.requests.map(({ temperature }) => temperature)).toEqual(Array(8).fill(0.3));
  },
);

test("any other model is returned as it is", () => {
  const model = scriptedModel();
  expect(interceptCompletions(model, (send) => send)).toBe(model);
});
