/** A cell that can't be read. Its row and column are added by whoever reads the row. */
export class BadCell extends Error {}

function spellings<Value>(meanings: [Value, string][], expected: string): (cell: string) => Value {
  const table = new Map(meanings.flatMap(([value, words]) => words.split(', ').map((word) => [word, value] as const)));
  return (cell) => {
    const value = table.get(
      cell
        .normalize('NFKC')
        .toLowerCase()
        .replace(/[\s_.-]+/g, ' ')
        .trim(),
    );
    if (value === undefined) throw new BadCell(`"${cell}" is not ${expected}`);
    return value;
  };
}

export const flag = spellings(
  [
    [true, 'true, yes, y, t, 1, on'],
    [false, 'false, no, n, f, 0, off'],
  ],
  'true or false',
);

export const statusDisables = spellings(
  [
    [
      false,
      'active, enabled, a, staged, provisioned, pending, pending user action, recovery, password reset, password expired, locked out',
    ],
    [true, 'suspended, disabled, inactive, deactivated, deprovisioned, archived, blocked, deleted, terminated'],
  ],
  'a status that is known to mean enabled or disabled; write active or suspended, or add a column "disabled"',
);

export const agentStatus = spellings(
  [
    ['A', 'a, active, enabled'],
    ['P', 'p, pending, pending approval'],
    ['S', 's, suspended, disabled, inactive'],
    ['X', 'x, decommissioned, retired, deleted'],
  ],
  "an agent's status: active, pending, suspended or decommissioned",
);

export const risk = spellings(
  ['LOW', 'MEDIUM', 'HIGH', 'CRITICAL'].map((level): [string, string] => [level, level.toLowerCase()]),
  'low, medium, high or critical',
);

/** `1,000` and `1.000` are refused, since each means two things. */
export function wholeNumber(cell: string): number {
  const text = cell
    .normalize('NFKC')
    .replace('−', '-')
    .replace(/ (?=\d{3}\b)|[.,]00?$/g, '');
  const value = /^[+-]?\d+(?:(?:\.\d+)?e\+?0?\d)?$/i.test(text) ? Number(text) : NaN;
  if (!Number.isSafeInteger(value)) throw new BadCell(`"${cell}" is not a whole number written without separators`);
  return value;
}

const DISTINGUISHED_NAME = /^(?:cn|ou|uid)=/i;

/** Items separated by `;`, `|` or lines, or else by commas; or a JSON array. */
export function list(cell: string): string[] {
  if (/^\[\s*(?:".*")?\s*\]$/s.test(cell)) return jsonList(cell);
  const items = cell.split(/[;|\n]/.test(cell) || DISTINGUISHED_NAME.test(cell) ? /[;|\n]/ : ',');
  return [...new Set(items.map((item) => item.trim()).filter(Boolean))];
}

function jsonList(cell: string): string[] {
  try {
    return (JSON.parse(cell) as unknown[]).map(String);
  } catch {
    throw new BadCell(`${cell} is not a well-formed JSON array`);
  }
}

export function identifier(cell: string): string {
  if (/^\d(?:[.,]\d+)?E\+\d+$/.test(cell)) {
    throw new BadCell(`"${cell}" is an id that a spreadsheet has rounded; export the column as text`);
  }
  if (/\p{Cc}/u.test(cell)) throw new BadCell(`"${cell}" holds a line break or a control character, which no id has`);
  return plainId(cell);
}

/** Without the invisible characters that come along from a web page, and would make an id that only looks right. */
export const plainId = (cell: string): string => cell.replaceAll('\u00a0', ' ').replace(/[\u200b\ufeff]/g, '');

const SPREADSHEET_ERROR = /^#(?:N\/A|REF!|VALUE!|NAME\?|DIV\/0!|NULL!|NUM!)$/;

/** Takes off what keeps a spreadsheet from reading a cell as a number or a formula. */
export function cellText(cell: string): string {
  if (SPREADSHEET_ERROR.test(cell)) throw new BadCell(`${cell} is a spreadsheet's error, not a value`);
  return /^="(.*)"$/.exec(cell)?.[1] ?? cell.replace(/^'(?=[=+@-])/, '');
}
