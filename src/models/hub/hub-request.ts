import { SkillgateError } from "../../util/errors.js";

/** Statuses that say "not for you" or "not here", as opposed to a fault that may pass. */
const REFUSALS = [401, 403, 404, 410, 451];

export function isRefusal(status: number): boolean {
  return REFUSALS.includes(status);
}

/** The given mirror, else the one that the environment names, else Hugging Face. It has no trailing slash. */
export function hubAddress(mirror?: string): string {
  const address = mirror || process.env.MODEL_ENDPOINT || process.env.HF_ENDPOINT || "https://huggingface.co";
  return address.replace(/\/$/, "");
}

/** Gives the hub's answer, whatever its status. A refused request is repeated with `HF_TOKEN`, if that is set. */
export async function askHub(url: URL, request: RequestInit & { headers?: Record<string, string> }): Promise<Response> {
  const { HF_TOKEN } = process.env;
  try {
    const response = await fetch(url, request);
    if (!HF_TOKEN || !isRefusal(response.status)) return response;
    await response.body?.cancel();
    return await fetch(url, { ...request, headers: { ...request.headers, authorization: `Bearer ${HF_TOKEN}` } });
  } catch (cause) {
    throw new SkillgateError(`could not download it from ${url.host} (HF_ENDPOINT names a mirror)`, { cause });
  }
}

export function statusError(url: URL, status: number): SkillgateError {
  return new SkillgateError(`could not download it: ${url.host} answered ${status} (HF_ENDPOINT names a mirror)`);
}
