/** Each matches a whole value, so that adding one to a secret doesn't hide the secret. */
const PLACEHOLDER = new RegExp(
  `^(?:${[
    /[\W_]*|[x*._-]{3,}/,
    /\[redacted(?::[a-z]+)?\]|\[[a-z _-]+\]|<[^<>]*>|\{[\w.]*(?:\[[\w'"]+\])?\}|%[a-z_]+%|%s|%\(\w+\)s|__[a-z_]+__/,
    /\$(?:[a-z_]+|\d|env:\w+)|[$#]\{[^{}]*\}|\$?\{\{.*\}\}|\$\(.*\)/,
    /(?:your|insert|replace|enter)[a-z _-]*|[a-z_-]+[_-]here|redacted|placeholder|example|todo/,
    /[\w-]{0,12}(?:\.\.\.|…|x{8,}|\*{3,})/,
    // A token's prefix, before the part that a command makes.
    /(?:whsec|sk|pk|pdp)_/,
    /true|false|null|nil|none|undefined|yes|no|on|off/,
  ]
    .map(({ source }) => source)
    .join('|')})$`,
  'i',
);

/** With digits, only capitals tell a variable from a password. */
const VARIABLE = /^(?:\$[A-Z_][A-Z\d_]*|%[A-Z_][A-Z\d_]*%)$/;

/** Whatever looks random has one of these. */
export const SIGN_OF_RANDOM = /\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z]/;

const SHELL_SYNTAX = /[;&|<>`]|\$\(/;
/** What a command needs and a generated password seldom has: a way to part words, a path, or a word on its own. */
const COMMAND = /\s|IFS|\{[a-z]{2,16},|\$'\\|\/[a-z]{3}|[(`;][a-z]{2,16}[)`;]/;
const OPTION_OR_PATH = /\s(?:-{1,2}\w|[~.]{0,2}\/|[*$])|:\/\//;

export function isPlaceholder(value: string): boolean {
  return value.length <= 200 && (PLACEHOLDER.test(value) || VARIABLE.test(value));
}

/** Whether the value is more like a generated token than like words or a name in code. */
export function looksRandom(value: string): boolean {
  const head = value.slice(0, 64);
  if (head.length < 8 || !SIGN_OF_RANDOM.test(head) || /[^!-~]/.test(head)) return false;
  const switches = head.match(/\d[A-Za-z]|[A-Za-z]\d/g)?.length ?? 0;
  if (switches >= 2 || (switches === 1 && /\d\d\d/.test(head))) return true;
  return head.length >= 20 && (head.match(/[a-z][A-Z]/g)?.length ?? 0) * 6 >= head.length && /[A-Z]{2}/.test(head);
}

/** How much of a value to redact. The rest may be a command, which an approver must be able to read. */
export function lengthBeforeCommand(value: string): number {
  if (!/[\s;&|<>`$]/.test(value)) return value.length;
  const syntax = value.search(SHELL_SYNTAX);
  const length = syntax >= 0 && COMMAND.test(value.slice(syntax)) ? syntax : value.length;
  const kept = value.slice(0, length);
  const hasWords = /\s/.test(kept) && (OPTION_OR_PATH.test(kept) || /[\r\n]/.test(kept));
  return hasWords ? kept.search(/\s/) : kept.trimEnd().length;
}
