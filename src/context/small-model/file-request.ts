import { splitFileNames } from "../attached-files.js";
import type { Turn } from "./turn.js";

const CHANGE =
  /\b(write|create|make|build|design|generate|draft|save|export|edit|change|update|fix|add|remove|rename|replace|rewrite)\b|写|创建|新建|生成|制作|做[一个]|设计|保存|存[为成到]|导出|改|编辑|添加|删|替换/i;
const FILE =
  /[\w\p{sc=Han}]\.(html?|css|[cm]?[jt]sx?|vue|svg|md|txt|csv|json|ya?ml|toml|xml|py|sh|sql|tex)\b|\b(files?|html|web ?site|(web|landing|home) ?page)\b|文件|网页|页面|网站/iu;
const QUESTION = /^\W*(how|what|where|when|why|who|which|(can|do|may|should) I)\b|怎么|如何|为什么/i;

/**
 * Whether the user asks for a file to be made or changed. With a tool for that in view at other times, a small model
 * writes its answers to files. Words decide it, since one more question to the model would slow every turn.
 */
export function asksForFileChange({ request, previous, hasAttachments }: Turn, hasFiles: boolean): boolean {
  const { prompt } = splitFileNames(request);
  if (QUESTION.test(prompt) || !CHANGE.test(prompt)) return false;
  // "Make the heading blue" names no file, but follows a request that did.
  const isFollowUp =
    hasFiles && previous?.isLatest === true && (FILE.test(previous.request) || CHANGE.test(previous.request));
  return FILE.test(prompt) || hasAttachments || isFollowUp;
}
