import type { PolicyFields } from '#client';

export type RolloutState = Pick<PolicyFields, 'status' | 'enforcementMode' | 'percentage'>;

export function stage(
  enforcementMode: RolloutState['enforcementMode'],
  percentage: number | null = null,
): RolloutState {
  return { status: 'ACTIVE', enforcementMode, percentage };
}

/** Orders stages by how much they decide: inactive, shadow, 0 to 100 per cent, full. */
export function enforcementRank({ status, enforcementMode, percentage }: RolloutState): number {
  if (status !== 'ACTIVE') return -2;
  return { SHADOW: -1, PARTIAL: percentage ?? 0, FULL: 101 }[enforcementMode];
}
