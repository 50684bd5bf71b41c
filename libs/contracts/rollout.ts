import type { Verdict } from './decisions.js';
import type { EntityRef } from './entities.js';
import type { LogEntry, TimeRange } from './log.js';
import type { PolicyInput } from './policies.js';

export interface ImpactCounts {
  wouldRefuse: number;
  wouldAllow: number;
  wouldTrim: number;
}

export interface ReplayCounts {
  newlyRefused: number;
  newlyAllowed: number;
  obligationsChanged: number;
  notReplayable: number;
}

/** The principals and tools with the most changed calls. */
export interface Breakdown<Counts> {
  byPrincipal: (Counts & { principal: EntityRef })[];
  byTool: (Counts & { tool: string })[];
}

export interface Impact extends ImpactCounts, Breakdown<ImpactCounts> {
  total: number;
  sample: (LogEntry & { change: keyof ImpactCounts })[];
}

/** The impact of every ACTIVE policy that isn't FULL, the largest first. */
export interface ImpactRanking {
  total: number;
  items: (ImpactCounts & { policyId: string })[];
}

export interface ReplayRequest extends TimeRange {
  policies: PolicyInput[];
  /** Replay as if every stored policy that is not listed were deleted. */
  prune?: boolean;
}

export interface Replay extends ReplayCounts, Breakdown<ReplayCounts> {
  total: number;
  sample: (LogEntry & { change: keyof ReplayCounts; before?: Verdict; after?: Verdict })[];
}

/** With `Accept: application/x-ndjson`, lines of this shape come before the result. */
export interface ReplayProgress {
  progress: { done: number; total: number };
}
