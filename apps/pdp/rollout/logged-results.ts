import { conditionKey, type LoggedResult, type PolicyJson, type PolicySet, type PolicySource } from '#engine';
import type { Database } from '../database/database.js';
import type { StoredFinding, StoredOutcome } from '../decision-log/format.js';
import type { StoredPolicy } from '../store/replica.js';

const VERSIONS_PER_QUERY = 100;

/** The stored policies at one revision. */
export interface StoredPolicies {
  compiled: PolicySet;
  byId: ReadonlyMap<string, StoredPolicy>;
}

/**
 * Finds a policy's results in the log. They are matched by scope and conditions, not by id and version: a comment, a
 * limit or an id can change while the results stay true, and a draft's version may be the number of another text.
 */
export class LoggedResults {
  /** The `conditionKey` of each logged version that is not current. */
  private readonly earlierKeys = new Map<string, string | undefined>();
  private readonly known = new WeakMap<StoredOutcome, Map<string, LoggedResult[]>>();

  constructor(
    private readonly database: Database,
    private readonly stored: StoredPolicies,
  ) {}

  /** Call it with an outcome before `of`. */
  async loadVersions(outcomes: StoredOutcome[]): Promise<void> {
    const missing: StoredFinding[] = [];
    for (const finding of outcomes.flatMap(({ findings }) => findings.flat())) {
      if (this.currentOf(finding) || this.earlierKeys.has(nameOf(finding))) continue;
      this.earlierKeys.set(nameOf(finding), undefined);
      missing.push(finding);
    }
    for (let start = 0; start < missing.length; start += VERSIONS_PER_QUERY) {
      const wanted = missing.slice(start, start + VERSIONS_PER_QUERY);
      const rows = await this.database.query<{ id: string; version: number; syntax: PolicyJson }>(
        `SELECT policy_id AS id, version, syntax
         FROM unnest($1::text[], $2::int[]) AS wanted (policy_id, version) JOIN policy_versions USING (policy_id, version)`,
        [wanted.map(([id]) => id), wanted.map(([, version]) => version)],
      );
      for (const { id, version, syntax } of rows) this.earlierKeys.set(nameOf([id, version]), conditionKey(syntax));
    }
  }

  /** For a call that was decided at `revision`. */
  of(policy: PolicySource, outcome: StoredOutcome, revision: number): LoggedResult[] | undefined {
    const key = conditionKey(policy.syntax);
    const known = this.known.get(outcome) ?? new Map<string, LoggedResult[]>();
    if (!known.has(key)) {
      const results = outcome.findings.map((list) => list.find((each) => this.keyOf(each) === key)?.[7] ?? 'MISSED');
      this.known.set(outcome, known.set(key, results));
    }
    const results = known.get(key)!;
    if (results.some((result) => result !== 'MISSED')) return results;
    // The log leaves out both the policies that were out of scope, and those that were not there.
    const activeSince = this.stored.byId.get(policy.id)?.activeSince ?? Infinity;
    return activeSince <= revision && conditionKey(this.stored.compiled.get(policy.id)!.syntax) === key
      ? results
      : undefined;
  }

  private currentOf([id, version]: StoredFinding): PolicySource | undefined {
    const policy = this.stored.compiled.get(id);
    return policy?.version === version ? policy : undefined;
  }

  private keyOf(finding: StoredFinding): string | undefined {
    const current = this.currentOf(finding);
    return current ? conditionKey(current.syntax) : this.earlierKeys.get(nameOf(finding));
  }
}

function nameOf([id, version]: readonly [string, number, ...unknown[]]): string {
  return `${version} ${id}`;
}
