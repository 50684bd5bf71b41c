import { TYPES, type Entity, type EntityRef, type Json, type SchemaType } from '#contracts';
import { parseRef } from '../service.js';
import type { FileDiagnostic } from '../terminal/output.js';
import { BLOCKS, freeStatusBlocks } from './csv-blocking.js';
import { PARENT_FIELDS, type Sheet } from './csv-sheet.js';
import {
  InvalidCellError,
  agentStatus,
  cellText,
  flag,
  identifier,
  lenient,
  list,
  plainId,
  risk,
  wholeNumber,
} from './csv-values.js';
import { findingAt, type CsvColumn, type SourcedEntity } from './sourced-entity.js';
import type { WorkingCopy } from './working-copy.js';

export interface ImportFindings {
  errors: FileDiagnostic[];
  warnings: FileDiagnostic[];
}

const PEOPLE_FIELDS = ['managerIds', 'relatedHumanUserId'];
const SPECIAL_FIELDS = new Set(['status', 'disabled', 'lastUsedDaysAgo', ...PEOPLE_FIELDS]);
const TOTAL = /^(?:(?:grand |sub)?totals?|sum|count)(?::|\s|$)/i;

/** Every id, login or address in the sheet that may stand for a stored person or agent. */
export function namesIn({ rows, key, columns }: Sheet): string[] {
  const references = PEOPLE_FIELDS.flatMap((field) => columns.get(field) ?? []);
  const bare = (cell = ''): string => lenient((text) => plainId(cellText(text)))(cell) ?? '';
  return rows
    .flatMap(({ cells }) => [
      bare(cells[key.index]),
      ...references.flatMap(({ index }) => bare(cells[index]).split(/[;|,\n"[\]]/)),
    ])
    .flatMap((name) => [name.trim(), /^(?:agent|person):(.+)/.exec(name)?.[1] ?? ''])
    .filter(Boolean);
}

/** One row of a sheet, merged into the working copy: a field that has no column keeps its stored value. */
export class SheetRow {
  private readonly source: Omit<SourcedEntity, 'entity'>;
  private uid: EntityRef | undefined;

  constructor(
    private readonly sheet: Sheet,
    private readonly row: Sheet['rows'][number],
    private readonly copy: WorkingCopy,
    private readonly findings: ImportFindings,
  ) {
    this.source = { place: { file: sheet.file, line: row.number }, label: `row ${row.number}`, columns: sheet.columns };
  }

  /** A person's or agent's own fields. `seen` has the sheet's earlier rows, by id. */
  define(seen: Map<string, SheetRow>): void {
    const { kind, columns, key, attributes } = this.sheet;
    const name = this.keyCell();
    // Without an id column, a login or address finds the stored person, so that no duplicate is created.
    const id = key === columns.get('id') ? name : name && this.read(key, () => this.copy.findPerson(name) ?? name);
    if (!id) return;
    const earlier = seen.get(id)?.row;
    if (earlier) {
      if (earlier.cells.join('\0') !== this.row.cells.join('\0'))
        this.fail(`"${id}" is also in row ${earlier.number}`, key);
      return;
    }
    seen.set(id, this);
    this.uid = { type: kind === 'people' ? TYPES.human : TYPES.agent, id };
    const { disabled, status } = this.copy.sourceOf(this.uid)?.entity.attrs ?? {};
    const namesake = kind === 'people' && !this.copy.has(this.uid) ? this.copy.otherSpelling(id) : undefined;
    const entity = this.copy.edit(this.uid, this.source);
    for (const [field, column] of columns) {
      const type = attributes.get(field);
      if (field.startsWith('tag:'))
        this.set((entity.tags = { ...entity.tags }), field.slice(4), column, (cell) => cell);
      else if (field === 'riskClassification') this.set(entity.attrs, field, column, risk);
      else if (type && !SPECIAL_FIELDS.has(field))
        this.set(entity.attrs, field, column, (cell) => valueOf(cell, type), type);
    }
    if (kind === 'people') this.describePerson(entity);
    else this.describeAgent(entity);
    // Where the files of one import disagree, the person stays blocked.
    if (kind === 'people' && disabled === true) entity.attrs.disabled = true;
    if (kind === 'agents' && (status === 'X' || (status === 'S' && entity.attrs.status !== 'X')))
      entity.attrs.status = status;
    if (namesake && namesake.attrs.disabled !== (entity.attrs.disabled ?? false)) {
      const clash = `"${id}" differs only in letter case from the stored "${namesake.uid.id}", and only one is disabled`;
      this.fail(`${clash}; write the stored id, or import a different person as JSON`, key);
    }
    for (const [type, parents] of this.parents())
      entity.parents = [...entity.parents.filter((each) => each.type !== type), ...parents];
    this.copy.index(entity);
  }

  /** Managers and sponsors, once every person in the import is known. */
  link(): void {
    if (!this.uid) return;
    for (const field of PEOPLE_FIELDS) {
      const column = this.sheet.columns.get(field);
      if (!column) continue;
      const idOf = (name: string): string => {
        const id = this.copy.findPerson(identifier(name));
        // The service warns of a sponsor.
        if (id === undefined && field === 'managerIds')
          this.warn(`nobody has the id, login or address "${name}"; it is stored as an id`, column);
        return id ?? name;
      };
      const { attrs } = this.copy.edit(this.uid, this.source);
      if (field === 'managerIds') this.set(attrs, field, column, (cell) => list(cell).map(idOf), { type: 'Set' });
      else this.set(attrs, field, column, idOf);
    }
  }

  /** Adds a member to the row's groups and roles, and to `memberOf`. It removes nothing. */
  join(memberOf?: EntityRef): void {
    const name = this.keyCell();
    const uid = name && this.read(this.sheet.key, () => this.findMember(name));
    if (!uid) return;
    const parents = [...this.parents(false).values(), memberOf ?? []].flat();
    if (parents.length === 0) this.warn('it names no group or role');
    const entity = this.copy.edit(uid, this.source);
    for (const parent of parents) {
      if (!entity.parents.some(({ type, id }) => type === parent.type && id === parent.id)) entity.parents.push(parent);
    }
  }

  private findMember(name: string): EntityRef {
    const person = this.copy.findPerson(name);
    const named = [parseRef(name) ?? { type: TYPES.agent, id: name }].filter((uid) => this.copy.has(uid));
    const [uid, other] = person === undefined ? named : [{ type: TYPES.human, id: person }, ...named];
    if (!uid)
      throw new InvalidCellError(
        `no person or agent has the id, login or address "${name}"; import them first, or in the same command`,
      );
    if (other)
      throw new InvalidCellError(`"${name}" is both a person and an agent: write person:${person} or agent:${name}`);
    return uid;
  }

  private describePerson({ attrs }: Entity): void {
    const fullName = [this.value('firstName', String), this.value('lastName', String)].filter(Boolean).join(' ');
    if (fullName && !this.value('displayName', String)) attrs.displayName = fullName;
    const status = this.value('status', String);
    if (status) attrs.status = status;
    const blocked = this.isBlocked();
    if (blocked !== undefined) attrs.disabled = blocked;
  }

  /** True if any column says so, and undefined if none says either way. */
  private isBlocked(): boolean | undefined {
    const filled = this.sheet.blocking.filter(({ index }) => this.row.cells[index]);
    const outright = filled.some(({ field }) => field === 'disabled' || field === 'enabled');
    const answers = filled.map((column) =>
      this.read(column, outright && column.field === 'status' ? freeStatusBlocks : BLOCKS[column.field]!),
    );
    return answers.includes(true) || (answers.includes(false) ? false : undefined);
  }

  private describeAgent({ attrs }: Entity): void {
    const [status, blocked] = [this.value('status', agentStatus), this.isBlocked()];
    if (status) attrs.status = status;
    else if (blocked === false && this.value('enabled', flag)) attrs.status = 'A';
    if (blocked && status !== 'X') attrs.status = 'S';
    // Clearing it would mean "never used", which rules about dormant agents let through.
    const daysIdle = this.value('lastUsedDaysAgo', wholeNumber);
    if (daysIdle !== undefined) attrs.lastUsedDaysAgo = daysIdle;
  }

  /** By parent type, for each such column that the row has. */
  private parents(splitAll = true): Map<string, EntityRef[]> {
    const found = new Map<string, EntityRef[]>();
    for (const [field, type] of Object.entries(PARENT_FIELDS)) {
      const column = this.sheet.columns.get(field);
      // "Acme, Inc." and "Sales, EMEA" are one name under a header that is singular.
      const several = /s\W*$|of$/i.test(column?.header ?? '') || (splitAll && field !== 'organization');
      const refOf = (name: string): EntityRef => ({ type, id: identifier(name) });
      const refs = column && this.read(column, (cell) => (several ? list(cell) : cell ? [cell] : []).map(refOf));
      if (refs) found.set(type, refs);
    }
    return found;
  }

  /** The cell that says whose row it is, unless the row is malformed or only a remark. */
  private keyCell(): string | undefined {
    const { headers, key } = this.sheet;
    const { cells } = this.row;
    const [first = '', ...others] = cells.filter(Boolean);
    const isRemark =
      /^#\s/.test(first) || (others.length === 0 && headers.length > 1 && /\S\s+\S|^[\p{P}\p{S}]+$/u.test(first));
    if (isRemark || (TOTAL.test(first) && others.every((cell) => /^[\d\s.,+-]+$/.test(cell)))) {
      return this.warn(`skipped as a remark or a total: ${first}`);
    }
    if (cells.slice(headers.length).some(Boolean)) {
      return this.fail(
        `it has more cells than the header's ${headers.length}; put quotes round a cell that holds the separator`,
      );
    }
    return cells[key.index] ? this.read(key, identifier) : this.fail('every row needs a value here', key);
  }

  /** An empty cell clears the field, which leaves it at its default. */
  private set(
    target: Record<string, Json>,
    name: string,
    column: CsvColumn,
    parse: (cell: string) => Json,
    type?: SchemaType,
  ): void {
    const value = this.read(column, (cell) => (cell === '' && type?.type !== 'Set' ? null : parse(cell)));
    if (value === null) delete target[name];
    else if (value !== undefined)
      Object.defineProperty(target, name, { value, enumerable: true, writable: true, configurable: true });
  }

  /** Undefined where the field has no column, or the cell is empty. */
  private value<Value>(field: string, parse: (cell: string) => Value): Value | undefined {
    const column = this.sheet.columns.get(field);
    return column && this.read(column, (cell) => (cell === '' ? undefined : parse(cell)));
  }

  /** Undefined where the row stops before this column, or the cell is bad. */
  private read<Value>(column: CsvColumn, parse: (cell: string) => Value): Value | undefined {
    const cell = this.row.cells[column.index];
    try {
      return cell === undefined ? undefined : parse(cellText(cell));
    } catch (error) {
      if (!(error instanceof InvalidCellError)) throw error;
      return this.fail(error.message, column);
    }
  }

  private fail(message: string, column?: CsvColumn): undefined {
    this.findings.errors.push(findingAt(this.source, message, column));
  }

  private warn(message: string, column?: CsvColumn): undefined {
    this.findings.warnings.push(findingAt(this.source, message, column));
  }
}

/** Decimals and IP addresses stay text, which is Cedar's short form for them. */
function valueOf(cell: string, { type, name, element }: SchemaType): Json {
  if (type === 'Long') return wholeNumber(cell);
  if (type === 'Boolean') return flag(cell);
  if (type === 'Set')
    return list(cell).map((item) => valueOf(element!.type === 'String' ? identifier(item) : item, element!));
  return type === 'Entity' ? { __entity: { type: name!, id: identifier(cell) } } : cell;
}
