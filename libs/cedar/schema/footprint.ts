import type { Expr, PolicyJson, TypeAndId } from '@cedar-policy/cedar-wasm/nodejs';
import { childrenOf, split, type Operands } from '#engine';
import { actionsInHead } from '../syntax.js';

/** Everything by which a policy can tell one action from another. */
export interface Footprint {
  /** Undefined when `action` is open. */
  head: TypeAndId[] | undefined;
  /** The actions that its conditions name. */
  named: TypeAndId[];
  /** The members of `context.input` that it reads. */
  inputs: string[] | 'all';
}

export function footprintOf(policy: PolicyJson): Footprint {
  const named: TypeAndId[] = [];
  const inputs = new Set<string>();
  let readsAll = false;

  function visit(expression: Expr): void {
    const [operator, body] = split(expression);
    const path = contextPath(expression);
    if (path) {
      if (path[0] === 'input' && path[1] !== undefined) inputs.add(path[1]);
      else if (operator !== 'has' && (path[0] ?? 'input') === 'input') readsAll = true;
    } else if (operator === 'Value') {
      const entity = (body as { __entity?: TypeAndId }).__entity;
      if (entity && /(^|::)Action$/.test(entity.type)) named.push(entity);
    } else childrenOf(expression).forEach(visit);
  }

  for (const { body } of policy.conditions) visit(body);
  return { head: actionsInHead(policy), named, inputs: readsAll ? 'all' : [...inputs].sort() };
}

/** `context.a.b` and `context.a has b` both give `['a', 'b']`. */
function contextPath(expression: Expr): string[] | undefined {
  const [operator, body] = split(expression);
  if (operator === 'Var') return body === 'context' ? [] : undefined;
  if (operator !== '.' && operator !== 'has') return undefined;
  return contextPath((body as Operands).left)?.concat((body as Operands).attr);
}
