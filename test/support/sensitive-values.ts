// Makes sensitive values from a seed, so that no file holds one.
import type { SensitiveKind } from '#contracts';

export interface Planted {
  kind: SensitiveKind;
  /** What is put in a text. */
  text: string;
  /** The parts of it that must not leave. */
  hidden: string[];
}

const DIGITS = '0123456789';
const UPPER = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ';
const LOWER = UPPER.toLowerCase();
const ALPHANUMERIC = UPPER + LOWER + DIGITS;
const URL_SAFE = `${ALPHANUMERIC}_-`;
const base64url = (json: object): string => Buffer.from(JSON.stringify(json)).toString('base64url');

export class SensitiveValues {
  private state: number;

  constructor(seed: number) {
    this.state = (Math.abs(seed) % 2_147_483_646) + 1;
  }

  below(limit: number): number {
    this.state = (this.state * 48_271) % 2_147_483_647;
    return this.state % limit;
  }

  oneOf<Item>(items: ArrayLike<Item>): Item {
    return items[this.below(items.length)]!;
  }

  characters(length: number, alphabet = ALPHANUMERIC): string {
    return Array.from({ length }, () => this.oneOf(alphabet)).join('');
  }

  card(prefix = '4', length = 16): string {
    const body = prefix + this.characters(length - prefix.length - 1, DIGITS);
    const doubled = Array.from(body, Number)
      .reverse()
      .map((digit, place) => (place % 2 === 0 ? digit * 2 : digit));
    const sum = Array.from(doubled.join(''), Number).reduce((a, b) => a + b);
    return body + ((10 - (sum % 10)) % 10);
  }

  iban(country = 'DE', account = this.characters(18, DIGITS)): string {
    const number = BigInt(`${account}${country}00`.replace(/[A-Z]/g, (letter) => String(parseInt(letter, 36))));
    return country + String(98n - (number % 97n)).padStart(2, '0') + account;
  }

  ssn(gap = '-'): string {
    return [100 + this.below(500), 10 + this.below(90), 1000 + this.below(9000)].join(gap);
  }

  password(): string {
    return `${this.characters(5, LOWER)}7${this.characters(4)}Q4${this.characters(2, '!%^*+-_')}z`;
  }

  tokens(): string[] {
    const some = (length: number, alphabet?: string): string => `${this.characters(length - 2, alphabet)}A7`;
    return [
      `pdp_${some(43, URL_SAFE)}`,
      `AKIA${some(16, UPPER)}`,
      `ghp_${some(36)}`,
      `github_pat_${some(22)}_${some(59)}`,
      `glpat-${some(20, URL_SAFE)}`,
      `xoxb-${this.characters(12, DIGITS)}-${this.characters(13, DIGITS)}-${some(24)}`,
      `sk_live_${some(24)}`,
      `AIza${some(35, URL_SAFE)}`,
      `sk-${some(48)}`,
      `sk-proj-${some(156, URL_SAFE)}`,
      `sk-ant-api03-${some(95, URL_SAFE)}`,
      `npm_${some(36)}`,
      `pypi-AgEIcHlwaS5vcmc${some(120, URL_SAFE)}`,
      `hf_${some(34)}`,
      `SG.${some(22, URL_SAFE)}.${some(43, URL_SAFE)}`,
      `${base64url({ alg: 'HS256', typ: 'JWT' })}.${base64url({ sub: some(8) })}.${some(43, URL_SAFE)}`,
    ];
  }

  /** With both boundary lines. */
  keyLines(label = 'RSA PRIVATE KEY'): string[] {
    const body = Array.from({ length: 4 }, () => this.characters(64, `${ALPHANUMERIC}+/`));
    return [
      `-----BEGIN ${label}-----`,
      ...body,
      `Q${this.characters(this.oneOf([11, 19, 43]))}`,
      `-----END ${label}-----`,
    ];
  }

  planted(kind: SensitiveKind): Planted {
    const whole = (text: string): Planted => ({ kind, text, hidden: [text] });
    const grouped = (text: string, gap: string): string => text.match(/.{1,4}/g)!.join(gap);
    if (kind === 'ssn') return whole(this.ssn(this.oneOf('- ')));
    if (kind === 'email') {
      const domain = this.oneOf(['example.com', 'mail.example.co.uk', 'bücher.example']);
      return whole(`${this.characters(6, LOWER)}${this.oneOf(['', '.', '+', '_'])}${this.characters(5)}@${domain}`);
    }
    if (kind === 'card') {
      const [prefix, length] = this.oneOf(Object.entries({ 4: 16, 41: 19, 52: 16, 2221: 16, 37: 15, 6011: 16 }));
      return whole(grouped(this.card(prefix, length), this.oneOf(['', ' ', '-'])));
    }
    if (kind === 'iban') {
      const [country, length] = this.oneOf(Object.entries({ DE: 18, NO: 11, GB: 18, FR: 23, MT: 27 }));
      return whole(grouped(this.iban(country, this.characters(length, DIGITS + 'ABC')), this.oneOf(['', ' '])));
    }
    const password = this.password();
    const within = (text: string): Planted => ({ kind, text, hidden: [password] });
    const lines = this.keyLines(this.oneOf(['PRIVATE KEY', 'OPENSSH PRIVATE KEY']));
    return this.oneOf([
      whole(this.oneOf(this.tokens())),
      whole(this.oneOf(this.tokens())),
      { kind, text: lines.join(this.oneOf(['\n', '\r\n', '\\n', '\n    '])), hidden: lines.slice(1, -1) },
      within(`postgres://app:${password}@db.internal:5432/app`),
      within(`DB_PASSWORD=${password}`),
      within(`export API_TOKEN="${password}"`),
      within(`{"client_secret": "${password}"}`),
    ]);
  }
}
