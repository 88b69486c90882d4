export { type Scenario, type ScenarioOptions, type ScenarioTurn, scenario } from "./scenario.js";
export { call, type RecordedCall, type ScriptedModel, type ScriptStep, scriptedModel } from "./scripted-model.js";
export { type TestEvalsOptions, testEvals } from "./test-evals.js";
