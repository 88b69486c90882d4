// Secrets that people type and tools return, which the process cannot know by their values.

export const redacted = "[redacted]";

/** What comes before "key" in the name of something that is no secret. */
export const ordinaryKeyPrefix =
  "(?:partition|sort|primary|foreign|unique|range|hash|row|shard|group|(?:group|order|sort)_by|dedup|i18n|translation|shortcut|join|index|lookup|cache|object|routing|idempotency|project|issue|public|publishable)";

const name = `(?:pass(?:word|wd|phrase|code)|(?<![a-z])(?:pwd|pass|pin)|secret|token|credentials?|cookie|(?:api|access|secret|private|app|licen[cs]e)[ _-]?key|密码|密碼|口令|密钥|秘钥|密鑰|金鑰|令牌|验证码|授权码)`;
const link = String.raw`(?:\\?["'*]{0,2} ?[:=：＝]|(?: (?:for|of|to|on) [^\n:=]{1,40}?)?(?: (?:is|was)\b:?|:)| ?(?:就?是|[改设]?[为為]|改成)[:：]?)`;
const word = "[!#-&(-[\\]-_a-~]";
const notASecret = String.raw`(?!(?:required|needed|stored|valid|missing|wrong|incorrect|invalid|expired|not|no|the|an?|in|set|null|true|false|string)(?:[\s.,;}]|$)|[{[]|\$\{|\*+\s)`;

/** In each, the one group is the secret. */
const labelled = [
  String.raw`cookie: (\w[^\n"']{0,200}?=[^\n"']{1,1000})`,
  String.raw`${name}${link}\s{0,3}\\?["'\x60“‘「]([^\n"\x60”’」]{1,200}?)\\?["'\x60”’」](?!\w)`,
  String.raw`${name}(?:(?<!token)s)?${link}\s{0,3}\[\s{0,20}\\?["']([^\]]{1,1000}?)\\?["']\s{0,20}\]`,
  String.raw`${name}${link}[\s*]{0,4}${notASecret}(${word}{1,500})`,
  String.raw`(?:密码|密碼|口令)(?:是|[:：]) ?(?!什么|多少|错|不|否|必|正确)(\p{Script=Han}[^\s，。；！？,]{1,30})`,
  // With a weaker label, or none of the links above, the value must not look like a word.
  String.raw`(?:${name}|(?<![a-z])key)(?:${link})?[ \u3000"']{0,2}(?=${word}{0,40}\d)(?<=[^\w-])(${word}{6,500})`,
  String.raw`(?:--(?:password|token|secret|api-key)|sshpass -p|setx \w{0,40}(?:_key|${name})) "?(${word}{1,500})`,
  String.raw`<\w{0,40}${name}>([^<\n]{1,500})</`,
  String.raw`authorization\\?["']?: ?\\?["']?(?!(?:Bearer|Basic|Token) )${notASecret}(${word}{6,500})`,
  String.raw`\b(?:Bearer|Authorization["']?: ?["']?(?:Basic|Token)) (?![a-z]{1,15}\b(?![-._]))([\w.~+/=-]{6,})`,
  String.raw`://[^\s/:@]{0,100}:(?!\d+/)([^\s"]{1,200})@`,
  String.raw`[?&](?:key|ak|sk|sig|signature|auth)=([^\s&"']{1,500})`,
  String.raw`\b(?:mysql\w*[^\n]{0,200}? -p|curl[^\n]{0,200}? (?:-u|--user) ["']?[^\s:]{1,100}:)(${word}{1,200})`,
].map((source) => new RegExp(source, "giu"));
// A variable, and not `sort_key=name`.
labelled.push(
  new RegExp(`[A-Z](?<!${ordinaryKeyPrefix.toUpperCase()})_KEY ?= ?["']?${notASecret}(${word}{1,500})`, "gu"),
);

const privateKey = /-----BEGIN [A-Z ]*PRIVATE KEY[\s\S]*?(?:-----END [A-Z ]*-----|$)/g;
const webToken = /(?<![\w-])eyJ[\w-]{8,}\.[\w-]+\.[\w-]*/g;
const knownKey = /(?<![\w-])(?:(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf)[-_]|AKIA|ASIA|LTAI|AIza)[\w-]{12,}/g;

/** Whether the whole value has the format of a well-known provider's key, or of a JSON Web Token. */
export function isKnownKey(value: string): boolean {
  return /\d/.test(value) && [webToken, knownKey].some((shape) => value.match(shape)?.[0] === value);
}

export function namesASecret(text: string): boolean {
  return new RegExp(name, "i").test(text);
}

const secretField = new RegExp(`${name}s?$`, "i");

/** `db_pin` and `数据库密码` hold one; `max_tokens` and `password_hint` do not. */
export function isSecretField(field: string): boolean {
  return secretField.test(field) && !/tokens$/i.test(field);
}

export function labelledSecrets(text: string): string[] {
  return labelled.flatMap((pattern) => [...text.matchAll(pattern)].map((match) => match[1] ?? ""));
}

/** Hides well-known kinds of key, and values after a label such as "password". */
export function redactShapes(text: string): string {
  const hide = (match: string, value: string): string => {
    const start = match.lastIndexOf(value);
    return value.startsWith("[redacted") ? match : match.slice(0, start) + redacted + match.slice(start + value.length);
  };
  const keyless = [privateKey, webToken, knownKey].reduce((rest, shape) => rest.replace(shape, redacted), text);
  return labelled.reduce((rest, pattern) => rest.replace(pattern, hide), keyless);
}
