import { TYPES, isObject, type JsonObject, type SchemaType } from '#contracts';
import { inFile } from '../files.js';
import { badInput } from '../terminal/failure.js';
import { BLOCKS, ambiguousColumns } from './csv-blocking.js';
import {
  countKnown,
  kindOf,
  mapColumns,
  type FieldColumn,
  type SheetKind,
  type ColumnOverrides,
} from './csv-columns.js';
import { readTable, type CsvTable } from './csv-table.js';
import type { CsvColumn } from './sourced-entity.js';

export interface SheetOptions {
  kind?: SheetKind;
  memberOf?: string;
  overrides: ColumnOverrides;
  /** The service's schema, in Cedar's JSON form. */
  schema: JsonObject;
}

/** A CSV file whose columns have been mapped to fields. */
export interface Sheet extends CsvTable {
  file: string;
  kind: SheetKind;
  columns: Map<string, CsvColumn>;
  /** Each column that can block a person or an agent. */
  blocking: FieldColumn[];
  /** The column that says whose row it is. */
  key: CsvColumn;
  /** The schema's type for each attribute. */
  attributes: Map<string, SchemaType>;
}

export const PARENT_FIELDS = {
  roles: TYPES.role,
  groups: TYPES.group,
  organization: TYPES.organization,
  resources: TYPES.resource,
};

export function readSheet(text: string, file: string, options: SheetOptions): Sheet {
  const table = readTable(text, file, (cells) => countKnown(cells, options.overrides));
  let sheet: Sheet;
  try {
    sheet = describe(table, file, options);
  } catch (error) {
    return inFile(file)(error);
  }
  const read = new Set(columnsRead(sheet).map(({ index }) => index));
  const questions = ambiguousColumns(sheet, sheet.kind, read, options.overrides);
  if (questions.length === 0) return sheet;
  throw badInput(
    `${file} may say that someone is blocked; nothing was imported`,
    questions.map((question) => ({ file, line: sheet.headerRow, ...question })),
  );
}

export function columnsRead({ columns, blocking }: Sheet): FieldColumn[] {
  const best = [...columns].map(([field, column]) => ({ ...column, field }));
  return [...new Map([...best, ...blocking].map((column) => [column.index, column])).values()];
}

function describe(table: CsvTable | undefined, file: string, options: SheetOptions): Sheet {
  if (!table)
    throw badInput(
      'it has no header row with a known name, such as id or email; name a column with --column "Header=id"',
    );
  const { headers } = table;
  const kind = options.kind ?? (options.memberOf ? 'memberships' : kindOf(headers, options.overrides));
  if (!kind) throw badInput("its headers don't say what its rows are; add --kind people, agents or memberships");
  if (options.memberOf && kind !== 'memberships') throw badInput('--member-of is for a list of members');
  const attributes =
    kind === 'memberships' ? new Map() : attributesOf(options.schema, kind === 'people' ? TYPES.human : TYPES.agent);
  const builtIn = ['status', 'disabled'];
  // An attribute of the user's own schema is only stored, whatever its name.
  const blockingFields =
    kind === 'people'
      ? Object.keys(BLOCKS).filter((field) => builtIn.includes(field) || !attributes.has(field))
      : ['disabled', 'enabled'];
  const { columns, repeated } = mapColumns(headers, kind, [...attributes.keys()], options.overrides, blockingFields);
  // A member list's own "role" is a rank inside the group, such as OWNER.
  if (options.memberOf) for (const field of Object.keys(PARENT_FIELDS)) columns.delete(field);

  const key = columns.get('id') ?? columns.get('member') ?? columns.get('login') ?? columns.get('email');
  if (!key) {
    const field = kind === 'memberships' ? 'member' : 'id';
    throw badInput(
      `none of its columns (${headers.join(', ')}) says whose row it is; name one with --column "Header=${field}"`,
    );
  }
  if (kind === 'memberships' && columns.size === 1 && !options.memberOf) {
    throw badInput('it has no group or role column; say what these are members of with --member-of group:ID');
  }
  return { ...table, file, kind, columns, blocking: repeated, key, attributes };
}

function attributesOf(schema: JsonObject, type: string): Map<string, SchemaType> {
  const split = type.lastIndexOf('::');
  const path = [type.slice(0, split), 'entityTypes', type.slice(split + 2), 'shape', 'attributes'];
  const attributes = path.reduce<unknown>((node, name) => (isObject(node) ? node[name] : undefined), schema);
  return new Map(Object.entries((attributes ?? {}) as Record<string, SchemaType>));
}
