const REPLIES = {
  yes: /^(y|yes|ok|once|approved?|continue|是的?|好的?|行|可以|同意|允许|确认|继续)$/,
  thread: /^(c|chat|this chat|本次?(对话|会话|聊天))$/,
  skill: /^(a|always|(总是|始终|永远|一直)(允许|同意)?)$/,
  edit: /^(e|edit|编辑|修改)$/,
  no: /^(|n|no|否|不|不要|不行|不用|不可以|不同意|不允许|拒绝|取消)$/,
};

export type Reply = keyof typeof REPLIES;

/** What a typed answer means, in English or Chinese. Undefined for any other text, such as a reason. */
export function readReply(typed: string): Reply | undefined {
  // A Chinese input method may give full-width letters and a full stop.
  const word = typed
    .normalize("NFKC")
    .trim()
    .toLowerCase()
    .replace(/[.!。]+$/, "");
  return (Object.keys(REPLIES) as Reply[]).find((reply) => REPLIES[reply].test(word));
}

export function isYes(typed: string | undefined): boolean {
  return readReply(typed ?? "") === "yes";
}
