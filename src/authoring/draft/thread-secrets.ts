import { labelledSecrets, namesASecret, redacted, redactShapes } from "../../telemetry/secret-shapes.js";
import { isPlaceholderOrPath } from "../../telemetry/secret-values.js";
import { Secrets } from "../../telemetry/secrets.js";

// Hiding anything shorter wherever it stands would blank out common words.
const MIN_LEARNT_LENGTH = 6;
const base64Key = /(?<![\w/+])(?=\S{0,39}\d)(?=(?:[^\sA-Z]{0,9}[A-Z]){8})[A-Za-z\d/+]{40,}={0,2}/g;
const uuid = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/i;

function isKeyShaped(token: string): boolean {
  const isRandom = (run: string): boolean => run.length >= 16 && /\d[a-z]/i.test(run) && /[a-z]\d/i.test(run);
  return uuid.test(token) || token.split(/[_-]/).some(isRandom);
}

/** Hides the keys that the process holds, and what looks like a secret in a conversation. It would rather hide too much. */
export class ThreadSecrets {
  readonly #secrets: Secrets;

  constructor(known: Secrets) {
    this.#secrets = new Secrets(known);
  }

  /** @param question What was said just before: one word in answer to "Your password?" has no label of its own. */
  learn(text: string, question = ""): void {
    const isAnswer = /^[!-~]+$/.test(text.trim()) && namesASecret(question);
    for (const value of isAnswer ? [text.trim()] : labelledSecrets(text)) {
      // Where it ends is not certain.
      const ends = [value.replace(/[.,;:!?)}*]+$/, ""), value.split(/[&;,]/)[0]];
      const listed = value.split(/\\?["'],\s*\\?["']/);
      for (const key of [...ends, ...listed]) {
        if (key && key.length >= MIN_LEARNT_LENGTH && !isPlaceholderOrPath(key)) this.#secrets.addWord(key);
      }
    }
  }

  redact(text: string): string {
    return redactShapes(this.#secrets.redact(text))
      .replace(base64Key, redacted)
      .replace(/[\w-]{15,}/g, (token) => (isKeyShaped(token) ? redacted : token));
  }
}
