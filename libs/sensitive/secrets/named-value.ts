import { endOf, isAlphanumeric, type Detector, type Report } from '../detector.js';
import { LAST_WORD, LAST_WORD_STARTS, isEnvironmentName, secrecyOf, type Secrecy } from './names.js';
import { SIGN_OF_RANDOM, isPlaceholder, lengthBeforeCommand, looksRandom } from './values.js';

const LONGEST_NAME = 64;
const SHORTEST_PASSWORD = 3;
const OPENING_QUOTE = /\\{0,7}["']/y;
/** Markdown's code span. After `=` it would be a shell's command. */
const CODE_SPAN = /`[^\s`]{1,160}`/y;
/** Up to a space, an escaped line break, or a quote that closes the text round it. */
const WORD = /(?:[^\s\\"'`]|\\(?!\\{0,7}[nrt"'\s])|["'`](?=\w)){0,160}/y;
const REST_OF_LONG_WORD = /[^\s\\"'`;&|<>]*/y;
const END_OF_LINE = /[ \t]{0,80}(?:[\r\n"']|\\{1,8}[nr"]|$)|[ \t]{1,80}#/y;
/** The next pair of a query or connection string, a closing tag, or a command of one word. */
const NEXT_ITEM = /[;&,][A-Za-z_][\w.-]{0,40}=|&amp;|<\/|\)\]\(|[;&|]{1,2}[a-z]{2,}(?![^;&|<>])/;
const CODE =
  /^[!(*&@[{]*[A-Za-z_$][\w$]*(?:[?!]?\.[A-Za-z_$#][\w$]*|->\w+|::\w+)*(?:[([<]|\?\.|\|\||&&|[,;)}]|$)|^[([{/=>|]/;
/** A call, an index, a type, or a reference to another secret: code even where a setting could stand. */
const EXPRESSION =
  /^[!*&]?[A-Za-z_][\w.]*(?:[([<](?:$|.*[)\]>,;]$))|^(?:[A-Z][a-z]+){2,}$|^[*!][\w-]+$|\.\w*(?:password|secret|token|key)[,;)]*$|^[([{]/;
const MINIFIED_CODE = /^(?:![01][,;}]|[\w$]{1,3}(?:=>|,[\w$]{1,2}\.\w+=|=[\w$]{1,2}[.(]|\.[a-z]\w+[=:(,]))/;
const TYPE =
  /^(?:str(?:ing)?|text|number|int|bool(?:ean)?|any|unknown|never|void|object|bytes|required|optional|await|function|async|typeof|this|value|input|raw|pwd?)$/i;
/** Code that gets the value from elsewhere, which even a variable's name doesn't make a secret. */
const REFERENCE =
  /^(?:(?:process|import\.meta)\.env[.[]|os\.(?:environ|getenv)\b|(?:this|self|args|config|settings|env)\.[A-Za-z_.]+[,;)]*$)/;
/** Generated passwords have these, and an expression without spaces seldom does. */
const NOT_CODE = /^\w.*(?:[@^%]|(?<!\.)#)/;
/** A name at the start of a line, or in a query, a connection string or an option. */
const BEFORE_SETTING = /(?<=(?:^|\n|\\n)(?:[\w-]{1,32}\.){0,8}|[^\s&][?&;]|\/:)|--/y;

interface Name {
  text: string;
  secrecy: Secrecy;
  /** `NAME=value`, where a value is never a label. */
  isVariable: boolean;
}

const QUOTE = String.raw`\\{0,7}["']`;
/** What may stand between a name and its value. Each looks behind only after it has matched, which is far quicker. */
const SEPARATORS = Object.values({
  typed: String.raw`: (?:str|string) = (?=${QUOTE})`,
  yamlBlock: String.raw`: [|>]-?\r?\n {1,64}(?=\S{1,160}(?:[\r\n]|$))`,
  markdown: String.raw`(?:\*\*:|:\*\*) `,
  assignment: String.raw`(?:${QUOTE}\]?)?[ \t]{0,32}(?::=|=>|=(?!=)|:(?!:))[ \t]{0,32}`,
  // Kubernetes, with or without line numbers.
  valueLine: String.raw`(?=["']?\r?\n)(?<=name: {1,4}["']?[\w.-]{1,64})["']?\r?\n(?: {0,8}\d{1,7}[\t:|→-])? {0,64}value: {1,4}`,
  // XML's attributes, and JSON that is cut off or stands in prose.
  valueField: String.raw`${QUOTE},?\s{0,64}(?:value=|${QUOTE}value${QUOTE}: ?)(?=${QUOTE})`,
  define: String.raw`["'], ?(?=["'])(?<=define\( ?["']\w{1,64}["'], ?)`,
  sql: String.raw` (?=')(?<=(?:with|login|encrypted|superuser) password )`,
  element: '>',
  // An option, a Dockerfile's ENV and a .netrc.
  space: String.raw` (?<=--[a-z-]{3,32} |(?:^|\n)ENV \w{1,64} |\blogin \S{1,64}\s{1,9}password )`,
}).join('|');

/** A text repeats its names, and judging one takes a dozen patterns. */
const secrecies = new Map<string, Secrecy | 'none'>();
const REMEMBERED_NAMES = 1000;

/** A value whose name says secret: in an environment, a query, a connection string, an option, JSON, YAML or XML. */
export const NAMED_VALUE: Detector = {
  keywords: LAST_WORD_STARTS,
  pattern: new RegExp(String.raw`(${LAST_WORD})(${SEPARATORS})(?=\S)`, 'iy'),
  read(text, { 0: matched, 1: lastWord, 2: separator, index }, report) {
    const nameStart = startOfName(text, index);
    const nameText = text.slice(nameStart, index + lastWord!.length);
    const secrecy = knownSecrecyOf(nameText);
    if (!secrecy || (separator === '>' && text[nameStart - 1] !== '<')) return undefined;
    const start = index + matched.length;
    if (secrecy === 'possible' && !SIGN_OF_RANDOM.test(text.slice(start, start + 72))) return undefined;
    const name = { text: nameText, secrecy, isVariable: separator === '=' && isEnvironmentName(nameText) };
    const spanEnd = text[start] === '`' && separator!.includes(':') ? endOf(CODE_SPAN, text, start) : start;
    const quoteEnd = spanEnd > start ? start + 1 : endOf(OPENING_QUOTE, text, start);
    if (quoteEnd === start) return readBare(text, start, name, separator!, report);

    const end = endOfQuoted(text, quoteEnd, quoteEnd - start - 1);
    // The quote may close a string, as in `"password=" + value`.
    if (end === undefined || /^\s*[+,.)]\s|^\),|^[,)\]}]+$/.test(text.slice(quoteEnd, Math.min(end, quoteEnd + 8)))) {
      return end === undefined ? readBare(text, quoteEnd, name, separator!, report) : undefined;
    }
    readQuoted(name, text.slice(quoteEnd, end), (from, to) => report(quoteEnd + from, quoteEnd + to));
    return undefined;
  },
  member: {
    name: new RegExp(`${LAST_WORD}$`, 'i'),
    read(key, value, report) {
      const text = key.slice(-LONGEST_NAME);
      const secrecy = knownSecrecyOf(text);
      if (secrecy) readQuoted({ text, secrecy, isVariable: false }, value, report);
    },
  },
};

function knownSecrecyOf(name: string): Secrecy | undefined {
  let secrecy = secrecies.get(name);
  if (!secrecy && secrecies.size === REMEMBERED_NAMES) secrecies.clear();
  // A copy, since a slice would keep the whole text that it came from in memory.
  if (!secrecy) secrecies.set(Buffer.from(name).toString(), (secrecy = secrecyOf(name) ?? 'none'));
  return secrecy === 'none' ? undefined : secrecy;
}

function startOfName(text: string, lastWord: number): number {
  let start = lastWord;
  while (lastWord - start < LONGEST_NAME && (isAlphanumeric(text, start - 1) || '_-'.includes(text[start - 1]!)))
    start--;
  return text[start - 1] === '\\' && start < lastWord ? start + 1 : start;
}

function matchesAt(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

/** Where the value's closing quote is, if on this line. In JSON inside JSON each quote has `escapes` backslashes. */
function endOfQuoted(text: string, start: number, escapes: number): number | undefined {
  const quote = text[start - 1];
  let backslashes = 0;
  for (let at = start; at < text.length && text[at] !== '\n'; at++) {
    if (text[at] === quote && (backslashes <= escapes || backslashes % (2 * escapes + 2) === escapes)) {
      return backslashes < escapes ? undefined : at - escapes;
    }
    backslashes = text[at] === '\\' ? backslashes + 1 : 0;
  }
  return undefined;
}

function readQuoted(name: Name, value: string, report: Report): void {
  if (isPlaceholder(value)) return;
  const secret = value.slice(0, lengthBeforeCommand(value));
  if (isSecret(name, secret) && (name.isVariable || !isLabel(name, value))) report(0, secret.length);
}

function readBare(text: string, start: number, name: Name, separator: string, report: Report): number | undefined {
  const word = text.slice(start, endOf(WORD, text, start));
  if (!name.isVariable && word.length < SHORTEST_PASSWORD) return undefined;
  const endsLine = matchesAt(END_OF_LINE, text, start + word.length);
  // A message or a default in the shell's `${NAME:?…}`.
  if (separator === ':' && word[0] === '?') return undefined;
  if (isPlaceholder(word) || REFERENCE.test(word) || /^(?:\$[({]|\{\{|`|<[a-z]|\w{1,7}\$\{[a-z]\w*[.(])/.test(word))
    return undefined;
  const next = word.search(endsLine ? NEXT_ITEM : /[;&|<>`]|\$\(|,[A-Za-z_]\w{1,40}=/);
  let value = next < 0 ? word : word.slice(0, next);
  value = value.slice(0, lengthBeforeCommand(value)).replace(endsLine && name.isVariable ? /;$/ : /[,;)\]}]{1,4}$/, '');
  if (!isSecret(name, value) || (value !== word && isPlaceholder(value)) || (!endsLine && MINIFIED_CODE.test(word)))
    return undefined;
  const isSetting = (): boolean =>
    separator === '='
      ? matchesAt(BEFORE_SETTING, text, start - 1 - name.text.length)
      : endsLine &&
        value === word &&
        (separator.includes('\n') || (/^:? +$/.test(separator) && isEnvironmentName(name.text)));
  const isData =
    name.isVariable ||
    isLiteral(name, value, word, separator, endsLine) ||
    (isSetting() && !isLabel(name, value) && !EXPRESSION.test(word));
  if (!isData) return undefined;
  const end = value.length === 160 ? endOf(REST_OF_LONG_WORD, text, start + 160) : start + value.length;
  report(start, end);
  return end;
}

function isSecret({ secrecy, isVariable }: Name, value: string): boolean {
  if (secrecy === 'possible') return looksRandom(value) && !/^(?:[~.]{0,2}\/[a-z]+\/|https?:)/.test(value);
  return isVariable || value.length >= (secrecy === 'password' ? SHORTEST_PASSWORD : 6);
}

/** Text about the secret, as in a form, a schema or a list of constants. */
function isLabel({ text, secrecy }: Name, value: string): boolean {
  if (value.length > 200) return /\s/.test(value.slice(0, 40));
  if (/\s/.test(value)) return secrecy !== 'password' || /pass(?:word|phrase)|^\P{Ll}\D*$|[.:?]$/u.test(value);
  return (
    TYPE.test(value) ||
    repeatsName(text, value) ||
    /^[A-Z]+(?:_[A-Z]+)+$|^[~^]?\d+\.\d+\.\d+$|^0x[\da-fA-F]{1,4}$|[\u3040-\u9fff]{3}|\$\{/.test(value)
  );
}

/** Whether the value's letters and digits are the end of the name's, as in `dbPassword: "password"`. */
function repeatsName(name: string, value: string): boolean {
  for (let inName = name.length, inValue = value.length - 1; inValue >= 0; inValue--) {
    if (!isAlphanumeric(value, inValue)) continue;
    do inName--;
    while (inName >= 0 && !isAlphanumeric(name, inName));
    if (inName < 0 || (name.charCodeAt(inName) | 0x20) !== (value.charCodeAt(inValue) | 0x20)) return false;
  }
  return true;
}

/** Whether a value without quotes is data. It may also be code, or the next word of a sentence. */
function isLiteral(name: Name, value: string, word: string, separator: string, endsLine: boolean): boolean {
  const isName = /^[A-Za-z_$][\w$]*$/.test(value);
  // A variable in code is assigned with spaces, and its statement goes on or ends in a semicolon.
  if (separator.includes(' =') && (!endsLine || word.endsWith(';'))) return false;
  if (looksRandom(value) && (isName || !CODE.test(word) || /^[\w.+/=-]{24}/.test(value)))
    return !/[([]/.test(value[0]!);
  if (name.secrecy === 'possible' || isLabel(name, value) || (!isName && CODE.test(word) && !NOT_CODE.test(value)))
    return false;
  if (!/^[A-Za-z_$.'-]+[.:,]?$/.test(value)) return endsLine || separator.length === 1 || /\d/.test(value);
  // Letters alone: not a variable's name, nor a word with more after it.
  if (/[a-z][A-Z]|[_$]|[.:]$/.test(value) || /^[,)}]/.test(word.slice(value.length))) return false;
  return separator === '=' || separator === '>' ? value.length >= 4 : endsLine && value === word;
}
