import type { Detector, Report } from '../detector.js';
import { isPlaceholder, lengthBeforeCommand, looksRandom } from './values.js';

/** The password runs to the last @ before the path, as URL parsers have it. */
const USER_INFO = /([^\s:/?#"'<>\\]{0,128}:)([^\s/"<>\\]{1,2048})@(?=[\w[$%{/-])/y;
/** A password in base64 whose slashes nobody escaped, or a token in the user's place, as Git remotes have it. */
const GENERATED = /([\w.-]{0,128}:(?!\d{1,5}\/))([\w+/=]{16,128})@(?=\w)|([\w-]{20,256}):?@(?=\w)/y;
/** A port, and then a query or other text that has an address in it. */
const PORT = /^\d{1,5}[?#,;)'|]/;
const NAMES_A_PASSWORD = /^(?:pass(?:word)?|pwd?|secret|token)$/i;

/** `scheme://user:password@host`, Go's `user:password@tcp(host)`, and curl's `-u user:password`. */
export const URL_PASSWORD: Detector = {
  keywords: ['://', '@tcp(', '-u ', '-u=', '-user ', '-user='],
  pattern: /:\/\/(?=[^\s/":@]{0,256}[:@])|@tcp\(|-u(?:ser)?[ =]["']?[\w.@-]{1,64}:/y,
  read(text, { 0: matched, index }, report) {
    const start = index + matched.length;
    if (matched === '://') {
      USER_INFO.lastIndex = start;
      const [, user, password] = USER_INFO.exec(text) ?? [];
      if (!user || !password) return readGenerated(text, start, report);
      if (PORT.test(password)) return;
      // As documentation writes it.
      if (/^user(?:name)?:$/i.test(user) && NAMES_A_PASSWORD.test(password)) return;
      check(password, start + user.length);
    } else if (matched === '@tcp(') {
      const password = /:([^\s:"']+)$/.exec(text.slice(Math.max(0, index - 128), index))?.[1];
      if (password && !NAMES_A_PASSWORD.test(password)) check(password, index - password.length);
    } else if (/\bcurl [^\n]*[ -]$|\bcurl $/.test(text.slice(Math.max(0, index - 256), index))) {
      check(/^[^\s"'\\]*/.exec(text.slice(start, start + 512))![0], start);
    }

    function check(password: string, at: number): void {
      if (!isPlaceholder(password)) report(at, at + lengthBeforeCommand(password));
    }
  },
};

function readGenerated(text: string, start: number, report: Report): void {
  GENERATED.lastIndex = start;
  const match = GENERATED.exec(text);
  if (!match) return;
  const [from, secret] = [start + (match[1]?.length ?? 0), match[2] ?? match[3]!];
  if (looksRandom(secret)) report(from, from + secret.length);
}
