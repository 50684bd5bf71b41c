/** What a name says of its value: any text may be a password, but a mere `token` or `key` must look generated. */
export type Secrecy = 'password' | 'secret' | 'possible';

/** The last word of each name that may say secret. */
export const LAST_WORD_STARTS = ['pass', 'pw', 'secret', 'token', 'key', 'auth', 'credential', 'sig'];
export const LAST_WORD = String.raw`(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|key(?:_base)?|auth(?:orization)?|credential|sig(?:nature)?)s?(?:[_-]?(?:\d{1,2}|prod|production|live|dev|test|staging|old|new|value|string|b64|base64)|(?:_[a-z\d]{1,20}){1,2})?`;

const SUFFIX = /(?<=[a-z])_?(?:\d+|prod|production|live|dev|test|staging|old|new|value|string|b64|base64)$/;
/** An environment's name may go on to say whose secret it is, as in `API_KEY_BILLING`. */
const QUALIFIED = /(?:^|_)(?:password|secret|token|api_key)(?:_[a-z\d]+){1,2}$/;
const ABOUT_A_SECRET =
  /_(?:ids?|name|arn|ur[il]|endpoint|file|path|dir|version|address|at|expir[a-z]+|sha\d*|algorithm)$/;
const RULES: [RegExp, Secrecy | undefined][] = [
  // Counts, switches and references.
  [/^(?:min|max|num|has|is|show|hide|forgot|existing|eos|bos|pad|unk)_(?:password|secret|token)s?$/, undefined],
  // Cursors, and keys that are meant to be seen.
  [
    /(?:page|lock|next|continuation|pagination|progress|cursor|sync|resume|cancel|idempotency)_?(?:token|key)s?$/,
    undefined,
  ],
  [/(?:public|pub|publishable|site|cache|primary|foreign|partition|sort|object|routing|gpg)_?keys?$/, undefined],
  [/pass(?:word|wd|phrase|code)$|(?:db|mysql|smtp|mail|admin|user|root|redis|auth|ssh|ftp)_?(?:pass|pwd)$/, 'password'],
  [/secret$|(?:api|secret|access|private|signing|encryption|master|account|auth)_?key(?:_base)?$/, 'secret'],
  [/(?:api|access|refresh|auth|bearer|bot|session|private)_?token$/, 'secret'],
  [/(?:^|_)pwd$|_pw$/, 'password'],
  [/(?:^|_)pass$/, 'secret'],
  [/(?:token|secret|password|credential|authorization)s?$|(?:^|_)(?:auth|sig)$|(?:amz|goog)_signature$/, 'possible'],
  [/(?:api|access|app|client|license|subscription|service|admin|shared|session|hmac|jwt)_?keys?$/, 'possible'],
];

export function isEnvironmentName(name: string): boolean {
  return !/[a-z]/.test(name);
}

export function secrecyOf(name: string): Secrecy | undefined {
  // The shell's working directory.
  if (name === 'PWD') return 'possible';
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .replace(/[ .-]/g, '_')
    .replace(SUFFIX, '');
  const rule = RULES.find(([pattern]) => pattern.test(words));
  if (!isEnvironmentName(name)) return rule?.[1];
  if (!rule)
    return words.endsWith('_key') || (QUALIFIED.test(words) && !ABOUT_A_SECRET.test(words)) ? 'possible' : undefined;
  return rule[1] === 'possible' && words.endsWith('token') ? 'secret' : rule[1];
}
