export {
  call,
  type RecordedCall,
  type ScriptedModel,
  type ScriptStep,
  scriptedModel,
} from "../models/scripted-model.js";
export { type Scenario, type ScenarioOptions, type ScenarioTurn, scenario } from "./scenario.js";
export { type TestEvalsOptions, testEvals } from "./test-evals.js";
