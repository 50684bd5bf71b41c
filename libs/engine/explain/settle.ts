import { compile, type Environment } from '../language/compiler.js';
import { childrenOf, split, termsOf, type Expr, type Operands } from '../language/syntax.js';
import { asBoolean, Failure, RecordValue, type Value } from '../language/values.js';

/** The part of a condition that gave the whole its result, and the values that it read. */
export interface Settlement {
  expr: Expr;
  result: boolean | Failure;
  operands: { expr: Expr; value: Value }[];
}

function attempt<T>(work: () => T): T | Failure {
  try {
    return work();
  } catch (failure) {
    if (failure instanceof Failure) return failure;
    throw failure;
  }
}

function isLiteral(expr: Expr): boolean {
  return !('Var' in expr) && childrenOf(expr).every(isLiteral);
}

function settleLeaf(expr: Expr, environment: Environment): Settlement {
  const operands: Settlement['operands'] = [];
  for (const child of '.' in expr ? [expr] : childrenOf(expr)) {
    const value = isLiteral(child) ? undefined : attempt(() => compile(child)(environment));
    if (value === undefined || value instanceof Failure || ('has' in expr && value instanceof RecordValue)) continue;
    operands.push({ expr: child, value });
  }
  return { expr, result: attempt(() => asBoolean(compile(expr)(environment))), operands };
}

function settleWithin(expr: Expr, environment: Environment): [result: boolean | Failure, Settlement] {
  const [operator, body] = split(expr);
  if (operator === '!') {
    const [result, settlement] = settleWithin((body as Operands).arg, environment);
    return [result instanceof Failure ? result : !result, settlement];
  }
  if (operator !== '&&' && operator !== '||') {
    const settlement = settleLeaf(expr, environment);
    return [settlement.result, settlement];
  }
  const goesOn = operator === '&&';
  const operands: Settlement['operands'] = [];
  for (const term of termsOf(expr, operator)) {
    const settled = settleWithin(term, environment);
    if (settled[0] !== goesOn) return settled;
    operands.push(...settled[1].operands);
  }
  return [goesOn, { expr, result: goesOn, operands }];
}

/** The term that ended a chain of `&&` or `||`, or the whole chain when it took every term. */
export function settle(condition: Expr, environment: Environment): Settlement {
  return settleWithin(condition, environment)[1];
}
