import { fileURLToPath } from "node:url";

export const skillsFolder = fileURLToPath(new URL("skills", import.meta.url));
export const attachmentsFolder = fileURLToPath(new URL("attachments", import.meta.url));

/** A number, a piece of text, or a list of spellings of which any one will do. */
export type Expected = number | string | string[];

export interface Call {
  name: string;
  args: Record<string, unknown>;
}

/** One user message, and what a right answer to it holds. */
export interface Turn {
  prompt: string;
  /** The name of a file in the attachments folder. */
  attachment?: string;
  expected: Expected;
  /** The skill that holds the expected value. A turn without one asks for common knowledge. */
  skill?: string;
  /** Calls that obtain the value once the skill is loaded. Only tests use them: a model may go another way. */
  solution?: Call[];
}

/** The turns of each thread, by the conversation's id. */
export type Conversations = Record<string, Turn[]>;

export const call = (name: string, args: Call["args"]): Call => ({ name, args });

/** The fields of a turn whose value is in one of a skill's reference files. */
export function inReference(skill: string, file: string): Pick<Turn, "skill" | "solution"> {
  return { skill, solution: [call("read_file", { path: `skills/${skill}/references/${file}` })] };
}

/** The fields of a turn whose value one of a skill's scripts prints. */
export function fromScript(skill: string, scriptAndArguments: string): Pick<Turn, "skill" | "solution"> {
  return { skill, solution: [call("run_command", { command: `node skills/${skill}/scripts/${scriptAndArguments}` })] };
}

/** The fields of a turn whose value the last of these calls returns. */
export function fromTools(skill: string, ...solution: Call[]): Pick<Turn, "skill" | "solution"> {
  return { skill, solution };
}
