import type { Expr, PatternElem, PolicyJson } from '@cedar-policy/cedar-wasm/nodejs';

export type { Expr, PatternElem, PolicyJson };

/** The operands that a node of Cedar's JSON syntax can have. Its operator says which are there. */
export interface Operands {
  left: Expr;
  right: Expr;
  arg: Expr;
  attr: string | string[];
  pattern: PatternElem[];
  entity_type: string;
  in?: Expr;
  if: Expr;
  then: Expr;
  else: Expr;
}

/** A node is an object with one key, its operator. */
export function split(expr: Expr): [operator: string, body: unknown] {
  return Object.entries(expr)[0]!;
}

/** The terms of a chain of `&&` or `||` in order, found without recursion however long it is. */
export function termsOf(expr: Expr, operator: '&&' | '||'): Expr[] {
  const terms: Expr[] = [];
  const pending = [expr];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [found, body] = split(next);
    if (found === operator) pending.push((body as Operands).right, (body as Operands).left);
    else terms.push(next);
  }
  return terms;
}

/** All of a policy's `when` and `unless` clauses as one expression. */
export function conditionOf({ conditions }: PolicyJson): Expr | undefined {
  const clauses = conditions.map(({ kind, body }): Expr => (kind === 'when' ? body : { '!': { arg: body } }));
  return clauses.length === 0 ? undefined : clauses.reduce((left, right) => ({ '&&': { left, right } }));
}

export function childrenOf(expr: Expr): Expr[] {
  const [operator, body] = split(expr);
  if (operator === 'Value' || operator === 'Var') return [];
  if (operator === 'Record' || Array.isArray(body)) return Object.values(body as Record<string, Expr>);
  const { left, right, arg, in: group, if: test, then, else: otherwise } = body as Partial<Operands>;
  return [left, right, arg, group, test, then, otherwise].filter((child) => child !== undefined);
}
