import type { Json } from '#contracts';
import { extensionFunction } from './extensions.js';
import { fromJson } from './json.js';
import {
  BINARY_OPERATORS,
  hasAttribute,
  isIn,
  patternMatcher,
  readAttribute,
  subtract,
  type Entities,
} from './operators.js';
import { split, termsOf, type Expr, type Operands } from './syntax.js';
import { intern } from './text.js';
import { checkSameType, comparedArguments, isUntypedAt } from './untyped-arguments.js';
import {
  asBoolean,
  asSet,
  asString,
  asUid,
  attempt,
  EvaluationError,
  MapRecord,
  SetValue,
  WITHHELD,
  type RecordValue,
  type Uid,
  type Value,
} from './values.js';

export interface Environment {
  readonly principal: Uid;
  readonly action: Uid;
  /** Undefined when it is withheld. */
  readonly resource: Uid | undefined;
  readonly context: RecordValue;
  readonly entities: Entities;
}

export type Evaluator = (environment: Environment) => Value;

const VARIABLES: Record<string, Evaluator> = {
  principal: ({ principal }) => principal,
  action: ({ action }) => action,
  context: ({ context }) => context,
  resource: ({ resource }) => {
    if (resource === undefined) throw WITHHELD;
    return resource;
  },
};

const constants = new WeakMap<Evaluator, Value>();

function constant(make: () => Value): Evaluator {
  const value = attempt(make);
  if (value instanceof EvaluationError) {
    // An error counts only if evaluation reaches it.
    return () => {
      throw value;
    };
  }
  const evaluator = (): Value => value;
  constants.set(evaluator, value);
  return evaluator;
}

/** Builds a value from its parts: once, if they are constants, so that `ip("10.0.0.0/8")` is not parsed on each call. */
function built(parts: Expr[], build: (values: Value[]) => Value): Evaluator {
  const evaluators = parts.map(compile);
  const evaluator: Evaluator = (environment) => build(evaluators.map((part) => part(environment)));
  return evaluators.every((part) => constants.has(part)) ? constant(() => evaluator(undefined as never)) : evaluator;
}

function chain(terms: Evaluator[], stopsAt: boolean): Evaluator {
  return (environment) => {
    for (const term of terms) if (asBoolean(term(environment)) === stopsAt) return stopsAt;
    return !stopsAt;
  };
}

const MAX_SHARED_NAMES = 256;
const attributeReaders = new WeakMap<Evaluator, Map<string, Evaluator>>();

/** Policies share the closures of a path such as `context.mcp.clientId`, which keeps them in the processor's cache. */
function attributeOf(owner: Evaluator, name: string): Evaluator {
  const readers = attributeReaders.get(owner) ?? new Map<string, Evaluator>();
  const reader: Evaluator =
    readers.get(name) ?? ((environment) => readAttribute(owner(environment), name, environment.entities));
  if (readers.size >= MAX_SHARED_NAMES) readers.clear();
  attributeReaders.set(owner, readers.set(name, reader));
  return reader;
}

function hasPath(owner: Evaluator, path: string[]): Evaluator {
  const way = path.slice(0, -1);
  const last = path.at(-1)!;
  return (environment) => {
    let value = owner(environment);
    for (const name of way) {
      if (!hasAttribute(value, name, environment.entities)) return false;
      value = readAttribute(value, name, environment.entities);
    }
    return hasAttribute(value, last, environment.entities);
  };
}

function binary(operator: string, first: Evaluator, second: Evaluator): Evaluator {
  const apply = BINARY_OPERATORS.get(operator);
  if (!apply) throw new Error(`the engine has no operator ${operator}`);
  const known = constants.get(second);
  if (known !== undefined) return (environment) => apply(first(environment), known, environment.entities);
  return (environment) => apply(first(environment), second(environment), environment.entities);
}

function argumentComparison(operator: string, first: Evaluator, second: Evaluator, paths: string[][]): Evaluator {
  const apply = BINARY_OPERATORS.get(operator)!;
  return (environment) => {
    const left = first(environment);
    const right = second(environment);
    const result = apply(left, right, environment.entities);
    const isMatch = result === (operator !== '!=');
    if (!isMatch && paths.some((names) => isUntypedAt(environment.context, names)))
      checkSameType(operator, left, right);
    return result;
  };
}

function compileOperator(operator: string, operands: Operands): Evaluator {
  const first = compile(operands.left ?? operands.arg ?? operands.if);
  switch (operator) {
    case '!':
      return (environment) => !asBoolean(first(environment));
    case 'neg':
      return (environment) => subtract(0, first(environment));
    case 'isEmpty':
      return (environment) => asSet(first(environment)).items.length === 0;
    case '.':
      return attributeOf(first, intern(operands.attr as string));
    case 'has':
      return hasPath(first, [operands.attr].flat().map(intern));
    case 'like': {
      const matches = patternMatcher(operands.pattern);
      return (environment) => matches(asString(first(environment)));
    }
    case 'is': {
      const type = intern(operands.entity_type);
      const group = operands.in && compile(operands.in);
      return (environment) => {
        const uid = asUid(first(environment));
        return uid.type === type && (!group || isIn(uid, group(environment), environment.entities));
      };
    }
    case 'if-then-else': {
      const [whenTrue, whenFalse] = [compile(operands.then), compile(operands.else)];
      return (environment) => (asBoolean(first(environment)) ? whenTrue : whenFalse)(environment);
    }
  }
  const second = compile(operands.right);
  const paths = comparedArguments(operator, [operands.left, operands.right]);
  return paths.length > 0 ? argumentComparison(operator, first, second, paths) : binary(operator, first, second);
}

/** Turns Cedar's JSON syntax into a closure, which throws an EvaluationError where Cedar would report an error. */
export function compile(expr: Expr): Evaluator {
  const [operator, body] = split(expr);
  switch (operator) {
    case 'Value':
      return constant(() => fromJson(body as Json));
    case 'Var':
      return VARIABLES[body as string]!;
    case '&&':
    case '||':
      return chain(termsOf(expr, operator).map(compile), operator === '||');
    case 'Set':
      return built(body as Expr[], (items) => new SetValue(items));
    case 'Record': {
      const fields = Object.entries(body as Record<string, Expr>);
      return built(
        fields.map(([, field]) => field),
        (values) => new MapRecord(new Map(values.map((value, at) => [fields[at]![0], value]))),
      );
    }
  }
  if (Array.isArray(body)) return built(body as Expr[], extensionFunction(operator));
  return compileOperator(operator, body as Operands);
}
