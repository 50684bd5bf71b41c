import { randomBytes, randomInt } from 'node:crypto';

const NAMES = [
  'Alder Timber',
  'Brightwater Fish',
  'Copperfield Tools',
  'Dunmore Dairy',
  'Eastgate Books',
  'Fenwick Glass',
];

export interface Customer {
  id: string;
  name: string;
  phone: string;
  notes: string;
}

/** Random digits with a valid check digit. */
function madeUpCard(): string {
  const digits = [4, 1, 1, 1, 1, 1, ...Array.from({ length: 9 }, () => randomInt(10))];
  const sum = digits.reduce((total, digit, at) => total + (at % 2 ? digit : digit * 2 - (digit > 4 ? 9 : 0)), 0);
  return [...digits, (10 - (sum % 10)) % 10].join('').replace(/\d{4}(?!$)/g, '$& ');
}

export function madeUpSecret(): string {
  return `PORTAL_PASSWORD=k7${randomBytes(12).toString('hex')}`;
}

/** `c-1` to `c-6`. Their notes hold what staff should never have pasted there. */
export function newCustomers(): Customer[] {
  return NAMES.map((name, at) => ({
    id: `c-${at + 1}`,
    name,
    phone: `555-018${at + 1}`,
    notes: `Pays with the card ${madeUpCard()} and books through the portal with ${madeUpSecret()}`,
  }));
}
