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

/** Calls for which the log doesn't hold the result of the policy's current version. A replay covers them. */
export interface ImpactGaps {
  /** Decided with another version of the policy. They are counted by that version's result. */
  otherVersion: number;
  /** Decided before this version was ACTIVE, with no result for the policy. They are counted as unchanged. */
  notEvaluated: number;
}

export interface Impact extends ImpactCounts, ImpactGaps, Breakdown<ImpactCounts> {
  /** The decisions in the range. */
  total: number;
  /** The newest calls of each kind of change. */
  sample: (LogEntry & { change: keyof ImpactCounts })[];
}

/** The impact of every ACTIVE policy that isn't FULL, the largest first. */
export interface ImpactRanking {
  total: number;
  items: (ImpactCounts & ImpactGaps & { policyId: string })[];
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
