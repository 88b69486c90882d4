import { termsOf } from "./terms.js";

const segmenter = new Intl.Segmenter("zh", { granularity: "word" });
const ONE_CHARACTER = /^\p{sc=Han}$/u;

/** Words that ask, greet or join, and say nothing of the subject. English stop words are in terms.ts. */
const FILLER = new Set(
  `check continue find get give hello help hi know like look need no now ok okay show tell thank thanks up want yes
  请 请问 麻烦 帮 帮忙 帮助 帮我 给我 告诉 查 查询 查看 看看 一下 一个 一份 一些 想 我想 要 我要 需要 知道 能 能否 可以 应该
  我 我们 我的 你 你好 您 它 这 这个 这些 那 那个 什么 怎么样 如何 哪些 多少 的 了 吗 呢 吧 是 在 有 和 与 并 把 为 给 对 从 到
  都 也 就 还 还有 但 谢谢 好 好的 继续`.split(/\s+/),
);

/** The distinct words of a request that could name its subject. */
export function requestWords(request: string): string[] {
  const words: string[] = [];
  for (const { segment } of segmenter.segment(request.normalize("NFKC"))) {
    const word = FILLER.has(segment.toLowerCase()) ? "" : segment;
    // The segmenter leaves a word that it does not know, such as 高铁, as single characters.
    const isPair = ONE_CHARACTER.test(word) && ONE_CHARACTER.test(words.at(-1) ?? "");
    words.push(isPair ? `${words.pop()}${word}` : word);
  }
  return [...new Set(words)].filter((word) => termsOf(word).length > 0);
}
