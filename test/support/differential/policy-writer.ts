import { formatRef } from '#contracts';
import type { Dice } from './dice.js';
import { LARGE_LONGS, LONGS, PATTERN_PARTS, STRINGS, anyLiteral, type Extension } from './literals.js';
import { ACTIONS, SCALARS, TYPE_NAMES, pluralOf, someRef, type Scalar } from './world.js';

type Item = Scalar | 'record';
type Kind = Item | `set of ${Item}`;

const ITEMS: Item[] = [...SCALARS, 'record'];
const KINDS = ITEMS.flatMap((item): Kind[] => [item, item, `set of ${item}`]);
const ORDERINGS = ['<', '<=', '>', '>=', '==', '!='];
const NAMES = [
  'long',
  'string',
  'entity',
  'record',
  '"two words"',
  'missing',
  '__proto__',
  'constructor',
  'length',
  'size',
];
const PATHS = ['record.long', 'entity.record.entity', 'entity.entity.long', 'long.long', 'missing.long'];

/** Writes policies as text. They are mostly well typed, so that evaluation gets far, but any operand may be wrong. */
export class PolicyWriter {
  constructor(private readonly dice: Dice) {}

  policy(): string {
    const { dice } = this;
    const scoped = dice.percent(25);
    const head = scoped
      ? [this.scope('principal'), this.actionScope(), this.scope('resource')]
      : ['principal, action, resource'];
    const clauses = Array.from({ length: dice.pick(scoped ? [0, 1] : [1, 1, 1, 1, 1, 2, 3]) }, () => {
      return ` ${dice.percent(75) ? 'when' : 'unless'} { ${this.of('bool', dice.pick([1, 1, 2, 2, 3, 4]))} }`;
    });
    return `permit (${head.join(', ')})${clauses.join('')};`;
  }

  private scope(variable: string): string {
    const [entity, type] = [formatRef(someRef(this.dice)), this.dice.pick(TYPE_NAMES)];
    return (
      variable +
      this.dice.pick([
        '',
        '',
        '',
        '',
        '',
        ` == ${entity}`,
        ` == ${entity}`,
        ` in ${entity}`,
        ` is ${type}`,
        ` is ${type} in ${entity}`,
      ])
    );
  }

  private actionScope(): string {
    const list = this.dice.list(3, () => this.action()).join(', ');
    return this.dice.pick([
      'action',
      `action == ${this.action()}`,
      `action in ${this.action()}`,
      `action in [${list}]`,
    ]);
  }

  private action(): string {
    return `Lab::Action::"${this.dice.pick([...ACTIONS, 'undeclared'])}"`;
  }

  private of(wanted: Kind, depth: number): string {
    const { dice } = this;
    const kind = dice.percent(3) ? dice.pick(KINDS) : wanted;
    if (depth <= 0) return dice.percent(35) ? this.attribute(kind, 0) : this.literal(kind, 0);
    const operand = (other: Kind): string => this.of(other, depth - 1);
    const roll = dice.below(100);
    if (roll < 5) return `(if ${operand('bool')} then ${operand(kind)} else ${operand(kind)})`;
    if (roll < 7)
      return `{ x: ${operand(kind)}, y: ${operand(dice.pick(KINDS))} }${dice.pick(['.x', '.x', '["x"]', '.z'])}`;
    if (roll < 8) return this.wrongCall(operand);
    if (kind === 'bool') return `(${this.condition(operand)})`;
    if (roll < 25) return this.attribute(kind, depth - 1);
    if (roll < 80 && kind === 'long') return `(${this.arithmetic(operand)})`;
    if (roll < 70 && (kind === 'datetime' || kind === 'duration')) return this.time(kind, operand);
    return this.literal(kind, depth - 1);
  }

  private condition(operand: (kind: Kind) => string): string {
    const { dice } = this;
    const item = dice.pick(ITEMS);
    const kind = dice.pick(KINDS);
    const ordered = dice.pick(['long', 'long', 'datetime', 'duration'] as const);
    const group = (): string => operand(dice.pick(['entity', 'set of entity']));
    const ordering = (): string => `${operand(ordered)} ${dice.pick(ORDERINGS)} ${operand(ordered)}`;
    const computed = (): string => `${this.arithmetic(operand)} ${dice.pick(ORDERINGS)} ${operand('long')}`;
    const timeKind = dice.pick(['datetime', 'duration'] as const);
    const timed = (): string => `${this.time(timeKind, operand)} ${dice.pick(ORDERINGS)} ${operand(timeKind)}`;
    const holder = (): string => (dice.percent(25) ? 'context' : operand(dice.pick(['entity', 'record'])));
    const decimalMethod = dice.pick(['lessThan', 'lessThanOrEqual', 'greaterThan', 'greaterThanOrEqual']);
    return dice.pick([
      () => `${operand('bool')} && ${operand('bool')}`,
      () => `${operand('bool')} || ${operand('bool')}`,
      () => `${operand('bool')} || ${operand('bool')} && ${operand('bool')} || ${operand('bool')}`,
      () => `${dice.pick(['!', '!!'])}${operand('bool')}`,
      () => `${operand(kind)} == ${operand(kind)}`,
      () => `${operand(kind)} != ${operand(dice.percent(80) ? kind : dice.pick(KINDS))}`,
      ordering,
      ordering,
      computed,
      computed,
      computed,
      computed,
      timed,
      timed,
      () => `${operand('entity')} in ${group()}`,
      () => `${operand('entity')} is ${dice.pick(TYPE_NAMES)}${dice.percent(50) ? ` in ${group()}` : ''}`,
      () => `${holder()} has ${dice.pick([...NAMES, ...PATHS])}`,
      () => `${operand('entity')}.hasTag(${operand('string')})`,
      () => `${operand('string')} like "${dice.list(4, () => dice.pick(PATTERN_PARTS)).join('')}"`,
      () => `${operand(`set of ${item}`)}.contains(${operand(item)})`,
      () => `${operand(`set of ${item}`)}.${dice.pick(['containsAll', 'containsAny'])}(${operand(`set of ${item}`)})`,
      () => `${operand(`set of ${item}`)}.isEmpty()`,
      () => `${operand('decimal')}.${decimalMethod}(${operand('decimal')})`,
      () => `${operand('ip')}.${dice.pick(['isIpv4', 'isIpv6', 'isLoopback', 'isMulticast'])}()`,
      () => `${operand('ip')}.isInRange(${operand('ip')})`,
    ])();
  }

  private arithmetic(operand: (kind: Kind) => string): string {
    const { dice } = this;
    const conversion = dice.pick(['toMilliseconds', 'toSeconds', 'toMinutes', 'toHours', 'toDays']);
    const long = (): string => (dice.percent(40) ? dice.pick(LARGE_LONGS) : operand('long'));
    const binary = (): string => `${long()} ${dice.pick(['+', '-', '*'])} ${long()}`;
    return dice.pick([
      binary,
      binary,
      () => `${binary()} ${dice.pick(['+', '-', '*'])} ${operand('long')}`,
      () => `-${long()}`,
      () => `-${long()}`,
      () => `${operand('duration')}.${conversion}()`,
      () => `${operand('duration')}.${conversion}()`,
      () => `${operand('entity')}.getTag(${operand('string')})`,
    ])();
  }

  private time(kind: 'datetime' | 'duration', operand: (kind: Kind) => string): string {
    const [plain, method, argument] =
      kind === 'datetime'
        ? (['toDate', 'offset', 'duration'] as const)
        : (['toTime', 'durationSince', 'datetime'] as const);
    return `${operand('datetime')}.${this.dice.percent(40) ? `${plain}()` : `${method}(${operand(argument)})`}`;
  }

  private wrongCall(operand: (kind: Kind) => string): string {
    return this.dice.pick([
      () => `ip(${operand('string')}, ${operand('string')})`,
      () => 'decimal()',
      () => `${operand('ip')}.isIpv4(${operand('ip')})`,
      () => `${operand('datetime')}.offset()`,
      () => `duration(${operand('string')})`,
    ])();
  }

  private attribute(kind: Kind, depth: number): string {
    const { dice } = this;
    const name = kind.startsWith('set of ') ? pluralOf(kind.slice('set of '.length)) : kind;
    const holder = dice.percent(40) ? 'context' : this.of('entity', depth);
    const nested = ['long', 'string', 'entity'].includes(name) && dice.percent(20) ? '.record' : '';
    return holder + nested + (dice.percent(2) ? `[${JSON.stringify(dice.pick(NAMES))}]` : `.${name}`);
  }

  private literal(kind: Kind, depth: number): string {
    const { dice } = this;
    if (kind.startsWith('set of ')) {
      const item = (): string => this.of(kind.slice('set of '.length) as Item, depth);
      return `[${dice.list(depth === 0 && dice.percent(10) ? 20 : 3, item).join(', ')}]`;
    }
    switch (kind) {
      case 'bool':
        return dice.pick(['true', 'false']);
      case 'long':
        return dice.percent(25) ? dice.pick(LARGE_LONGS) : `(${dice.pick(LONGS)})`;
      case 'string':
        return JSON.stringify(dice.pick(STRINGS.slice(0, dice.pick([5, STRINGS.length]))));
      case 'entity':
        if (dice.percent(10)) return dice.pick(['action', this.action()]);
        return dice.pick(['principal', 'resource', formatRef(someRef(dice))]);
      case 'record':
        return this.record(depth);
      default:
        return `${kind}(${JSON.stringify(anyLiteral(dice, kind as Extension))})`;
    }
  }

  private record(depth: number): string {
    const { dice } = this;
    const fields = [
      `long: ${dice.percent(70) ? dice.below(2) : this.of('long', depth)}`,
      `string: "${dice.pick(['a', 'b'])}"`,
      `entity: ${this.of('entity', depth)}`,
      `${dice.pick(['"two words"', '__proto__', '__entity', 'constructor'])}: ${this.of(dice.pick(KINDS), depth)}`,
    ].filter((_, index) => dice.percent(index < 2 ? 70 : 25));
    return `{ ${(dice.percent(50) ? fields : fields.reverse()).join(', ')} }`;
  }
}
