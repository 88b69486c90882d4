import type { BaseMessage } from "@langchain/core/messages";
import { metadataOf } from "./message-metadata.js";

const formats = new Map<string | undefined, Intl.DateTimeFormat>();

/** Such as "Monday 2027-01-04 (Asia/Shanghai)". With no zone, or one that does not exist, it is this machine's. */
export function dateIn(timeZone: string | undefined, daysAhead = 0): string {
  const format = formatFor(timeZone);
  const { year, month, day } = Object.fromEntries(
    format.formatToParts(new Date()).map(({ type, value }) => [type, value]),
  );
  const date = new Date(Date.UTC(Number(year), Number(month) - 1, Number(day) + daysAhead));
  const weekday = ["Sun", "Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur"][date.getUTCDay()];
  return `${weekday}day ${date.toISOString().slice(0, 10)} (${format.resolvedOptions().timeZone})`;
}

function formatFor(timeZone: string | undefined): Intl.DateTimeFormat {
  try {
    const format = formats.get(timeZone?.toLowerCase()) ?? new Intl.DateTimeFormat("en", { timeZone });
    formats.set(timeZone?.toLowerCase(), format);
    return format;
  } catch {
    // The zone is a client's hint, which is no reason to fail a turn.
    return formatFor(undefined);
  }
}

/**
 * The dates that the model has been told, oldest first. The first stays in the system prompt for the life of the thread,
 * and each later one follows a user's message, so that midnight does not change what a provider has cached.
 */
export function datesTold(messages: readonly BaseMessage[]): string[] {
  return messages.flatMap((message) => metadataOf(message).date ?? []);
}
