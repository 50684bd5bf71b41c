import { PdpError, TYPES, type JsonObject } from '#contracts';
import { inFile, isRecord } from '../files.js';
import { countKnown, kindOf, mapColumns, type Kind, type Overrides } from './csv-columns.js';
import { readTable, type CsvTable } from './csv-table.js';
import type { CsvColumn } from './sourced.js';

export interface SheetOptions {
  kind?: Kind;
  memberOf?: string;
  overrides: Overrides;
  /** The service's schema, in Cedar's JSON form. */
  schema: JsonObject;
}

/** A CSV file whose columns have been told apart. */
export interface Sheet extends CsvTable {
  file: string;
  kind: Kind;
  columns: Map<string, CsvColumn>;
  /** The column that says whose row it is. */
  key: CsvColumn;
  /** The schema's type for each attribute. */
  attributes: Map<string, AttributeType>;
}

export interface AttributeType {
  type: string;
  name?: string;
  element?: AttributeType;
}

export const PARENT_FIELDS = {
  roles: TYPES.role,
  groups: TYPES.group,
  organization: TYPES.organization,
  resources: TYPES.resource,
};

export function readSheet(text: string, file: string, options: SheetOptions): Sheet {
  const table = readTable(text, file, (cells) => countKnown(cells, options.overrides));
  try {
    if (table) return describe(table, file, options);
    throw refusal(
      'it has no header row with a known name, such as id or email; name a column with --column "Header=id"',
    );
  } catch (error) {
    return inFile(file)(error);
  }
}

const refusal = (message: string): PdpError => new PdpError('INVALID_SETTING', message);

function describe(table: CsvTable, file: string, options: SheetOptions): Sheet {
  const { headers } = table;
  const kind = options.kind ?? (options.memberOf ? 'memberships' : kindOf(headers, options.overrides));
  if (!kind) throw refusal("its headers don't say what its rows are; add --kind people, agents or memberships");
  if (options.memberOf && kind !== 'memberships') throw refusal('--member-of is for a list of members');
  const attributes =
    kind === 'memberships' ? new Map() : attributesOf(options.schema, kind === 'people' ? TYPES.human : TYPES.agent);
  const columns = mapColumns(headers, kind, [...attributes.keys()], options.overrides);
  // A member list's own "role" is a rank inside the group, such as OWNER.
  if (options.memberOf) for (const field of Object.keys(PARENT_FIELDS)) columns.delete(field);

  const key = columns.get('id') ?? columns.get('member') ?? columns.get('login') ?? columns.get('email');
  if (!key) {
    const field = kind === 'memberships' ? 'member' : 'id';
    throw refusal(
      `none of its columns (${headers.join(', ')}) says whose row it is; name one with --column "Header=${field}"`,
    );
  }
  if (kind === 'memberships' && columns.size === 1 && !options.memberOf) {
    throw refusal('it has no group or role column; say what these are members of with --member-of group:ID');
  }
  return { ...table, file, kind, columns, key, attributes };
}

function attributesOf(schema: JsonObject, type: string): Map<string, AttributeType> {
  const split = type.lastIndexOf('::');
  const path = [type.slice(0, split), 'entityTypes', type.slice(split + 2), 'shape', 'attributes'];
  const attributes = path.reduce<unknown>((node, name) => (isRecord(node) ? node[name] : undefined), schema);
  return new Map(Object.entries((attributes ?? {}) as Record<string, AttributeType>));
}
