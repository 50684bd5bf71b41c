import type { ReactNode } from 'react';
import type { Diagnostic, Policy } from '#client';
import { Notice, Diagnostics } from '../ui/states';

export const findingsOf = ({ flags, warnings }: Policy): Diagnostic[] => [...flags, ...warnings];

/** With `confirm`, the form round it can't be sent until the box is ticked. */
export function PolicyWarnings({ warnings, confirm }: { warnings: Diagnostic[]; confirm?: boolean }): ReactNode {
  if (warnings.length === 0) return null;
  return (
    <Notice tone="warn">
      <strong>This policy may not do what it says.</strong>
      <Diagnostics of={warnings} />
      {confirm && (
        <label className="check line">
          <input type="checkbox" required /> Enforce it anyway
        </label>
      )}
    </Notice>
  );
}
