import type { Dice } from './dice.js';

export const EXTENSIONS = ['ip', 'decimal', 'datetime', 'duration'] as const;
export type Extension = (typeof EXTENSIONS)[number];

const words = (text: string): string[] => text.trim().split(/\s+/);

export const STRINGS = [
  '',
  'a',
  'b',
  'ab',
  'aab',
  'abab',
  'A',
  '*',
  'a*b',
  'é',
  'e\u0301',
  '😀',
  'a😀b',
  'a\nb',
  '\\',
  '"',
  '1',
  'true',
  '.',
];
export const PATTERN_PARTS = ['*', '*', '*', 'a', 'a', 'b', 'ab', '\\*', 'é', '😀', '\\n', '\\\\', '.', '\\u{61}'];
export const LONGS = [
  0,
  0,
  1,
  1,
  -1,
  2,
  3,
  -3,
  60,
  1000,
  86_400_000,
  2 ** 31,
  -(2 ** 32),
  3_037_000_500,
  2 ** 53 - 1,
  1 - 2 ** 53,
];

/** Longs that only arithmetic can reach, round 2^53 and at both ends of 64 bits. */
export const LARGE_LONGS = [
  '9007199254740992',
  '(9007199254740992 + 1)',
  '(9007199254740991 + 2)',
  '(-9007199254740992 - 1)',
  '(9007199254740992 * 1023 + 9007199254740991)',
  '(9007199254740992 * 1023 + 9007199254740990)',
  '(-9007199254740992 * 1024)',
  '(-9007199254740992 * 1024 + 1)',
  '(3037000499 * 3037000499)',
  '(0 * -1)',
];

/** Literals at and past the edges of each type's syntax and range. Cedar decides which of them are valid. */
const EDGES: Record<Extension, string[]> = {
  ip: words(`
    0.0.0.0 0.0.0.0/0 255.255.255.255 256.0.0.1 1.2.3 1.2.3.4.5 01.2.3.4 0x7f.0.0.1 2130706433 127.1 1.2.3.4/33 1.2.3.4/
    1.2.3.4/032 1.2.3.4/08 1.2.3.4/00 1.2.3.4/+8 1.2.3.4/-0 1.2.3.4/8/8 127.0.0.1/7 127.0.0.1/8 224.0.0.0/3 224.0.0.0/4
    239.255.255.255 240.0.0.0 :: ::/0 ::1/127 ::1/128 ::1/129 ::1/0128 ::ffff:127.0.0.1 ::ffff:7f00:1 ::1.2.3.4 fe80::1%eth0
    ff00::/7 ff00::/8 FF02::1 1:2:3:4:5:6:7:8 1:2:3:4:5:6:7:: ::2:3:4:5:6:7:8 1:2:3:4::5:6:7:8 1:2:3:4:5:6:7 1::2::3 ::: :1
    00001:: 0000:0000:0000:0000:0000:0000:0000:0001/128 [::1] ١.2.3.4`),
  decimal: words(`
    0.0 -0.0 0.0000 00.1 -00.0001 1 1. .1 +1.0 1.00000 1.23456 1e3 1.0e1 1,0 --1.0 -.1 1.-1 NaN 922337203685477.5807
    922337203685477.5808 -922337203685477.5808 -922337203685477.5809 922337203685478.0 900719925474.0993 900719925474.0992
    0000000000000000000001.0 99999999999999999999.0 ١.٠`),
  datetime: words(`
    0000-01-01 0000-02-29 0001-01-01 0099-12-31 9999-12-31 9999-12-31T23:59:59.999-2359 0000-01-01T00:00:00+2359 10000-01-01
    1900-02-29 2000-02-29 2023-02-29 2024-02-30 2024-04-31 2024-00-10 2024-13-01 2024-01-00 2024-1-1 20240101 -2024-01-01
    2024-01-01T 2024-01-01Z 2024-01-01T00:00:00 2024-01-01T00:00Z 2024-01-01T24:00:00Z 2024-01-01T23:60:00Z 2016-12-31T23:59:60Z
    2024-01-01T00:00:00.1Z 2024-01-01T00:00:00.1234Z 2024-01-01T00:00:00+00:00 2024-01-01T00:00:00+2400 2024-01-01T00:00:00+0060
    2024-01-01T00:00:00-0000 2024-01-01t00:00:00z 2024-01-01T00:00:00+01 1969-12-31T23:59:59.999Z`),
  duration: words(`
    0ms -0ms - 1 d 1w 1D +1d --1d 1.5h 1h1d 1d1d 1ms1s 1m1ms 1d-1h 001s 90m 1d2h3m4s5ms 9223372036854775807ms 9223372036854775808ms
    -9223372036854775808ms -9223372036854775809ms 106751991167d 106751991168d 106751991167d7h12m55s807ms 106751991167d7h12m55s808ms
    -106751991167d7h12m55s808ms -106751991167d7h12m55s809ms 9223372036854775s 9223372036854776s -9223372036854775s808ms
    9007199254740993ms 9007199254740992ms 18446744073709551616ms -9223372036854775807ms 9223372036768375807ms`),
};

const ADDRESSES = words(
  '10.0.0.0 10.0.0.1 10.0.1.1 10.128.0.0 127.0.0.1 127.9.9.9 224.0.0.1 ::1 0:0::1 ff00::1 a00:: a00::1',
);
const INSTANTS = ['1970-01-01', '1969-12-31', '2024-02-29', '2024-03-01'].map(Date.parse);
const SPANS = [0, 1, 999, 1000, 60_000, 3_600_000, 86_399_999, 86_400_000, 90_061_001];
const UNITS = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 });

/** Each draws from few values and spells them in many ways, so that equal values meet often. */
const WELL_FORMED: Record<Extension, (dice: Dice) => string> = {
  ip: (dice) => dice.pick(ADDRESSES) + dice.pick(['', '', '', '/0', '/4', '/8', '/9', '/16', '/24', '/31', '/32']),
  decimal: (dice) =>
    dice.pick(['', '', '-']) + dice.pick(['0', '1', '01', '12']) + dice.pick(['.0', '.5', '.50', '.05', '.0001']),
  datetime: (dice) => {
    const instant = dice.pick(INSTANTS) + dice.pick([1, -1]) * dice.pick(SPANS);
    if (dice.percent(25)) return new Date(instant).toISOString().slice(0, 10);
    const [zone, minutes] = dice.pick([
      ['Z', 0],
      ['+0000', 0],
      ['+0100', 60],
      ['-0530', -330],
      ['+2359', 1439],
    ] as const);
    const local = new Date(instant + minutes * 60_000).toISOString().slice(0, -1);
    return (dice.percent(50) ? local.replace('.000', '') : local) + zone;
  },
  duration: (dice) => {
    let left = dice.pick(SPANS);
    const parts = UNITS.filter(([, size]) => size === 1 || dice.percent(50)).map(([unit, size]) => {
      const count = Math.floor(left / size);
      left -= count * size;
      return `${count}${unit}`;
    });
    return dice.pick(['', '', '-']) + (parts.filter((part) => !part.startsWith('0')).join('') || parts.join(''));
  },
};

export function wellFormed(dice: Dice, extension: Extension): string {
  return WELL_FORMED[extension](dice);
}

/** Mostly well formed; otherwise an edge case, or either of them with one character changed. */
export function anyLiteral(dice: Dice, extension: Extension): string {
  const literal = dice.percent(70) ? wellFormed(dice, extension) : dice.pick(EDGES[extension]);
  if (dice.percent(90)) return literal;
  const at = dice.below(literal.length + 1);
  return literal.slice(0, at) + dice.pick(['', ...'0169.:/-+ \nTZfms'.split('')]) + literal.slice(at + dice.below(2));
}

export function everyEdge(): { extension: Extension; literal: string }[] {
  return EXTENSIONS.flatMap((extension) => ['', ' ', ...EDGES[extension]].map((literal) => ({ extension, literal })));
}
