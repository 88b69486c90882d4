// This folder is `skillgate/testing`: helpers for testing skills with a scripted model.

export {
  call,
  type RecordedCall,
  type ScriptedModel,
  type ScriptStep,
  scriptedModel,
} from "../models/scripted-model.js";
export { type Scenario, type ScenarioOptions, type ScenarioTurn, scenario } from "./scenario.js";
export { type TestEvalsOptions, testEvals } from "./test-evals.js";
