import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { DecisionRequest } from '#contracts';
import type { DecisionResult, Rule } from '#engine';
import type { Day } from '../days.js';
import { RECORD, storedFinding, type StoredFinding, type StoredOutcome } from '../format.js';
import { headPartOf, packOutcome, rulePartOf } from '../packed-outcome.js';
import { SHARED_FIELDS, sharedValues } from '../stored-fields.js';
import { KeyTree } from './key-tree.js';
import { Part } from './parts.js';

const CACHE_BYTES = 24 * 1024 * 1024;
const HEADS_BYTES = 4 * 1024 * 1024;
/** Results are packed three bits each into small integers, which keeps a lookup short. */
const MAX_PACKED = 8 ** 9;
/** With the fields that vary most at the end, lookups share most of their path, which then stays in the processor's cache. */
const MOST_VARIED = ['toolName', 'action'];
const KEY_FIELDS = SHARED_FIELDS.toSorted((a, b) => MOST_VARIED.indexOf(a.name) - MOST_VARIED.indexOf(b.name));

export interface EncodedOutcome {
  id: string;
  record: string;
  /** Those that the record names. */
  parts: Part[];
  /** The spool's epoch when the record was last appended. */
  epoch: number;
}

/** Encodes each distinct outcome once. Its key is the day, every shared field, and the findings. */
export class OutcomeCache {
  private readonly tree = new KeyTree<EncodedOutcome>(CACHE_BYTES);
  private readonly heads = new LRUCache<string, Part>({
    maxSize: HEADS_BYTES,
    sizeCalculation: ({ json }) => json.length,
  });
  private readonly rules = new WeakMap<Rule, Part>();
  private partCount = 0;

  get(day: Day, request: DecisionRequest, outcome: DecisionResult): EncodedOutcome {
    let node = this.tree.root().at(day);
    for (const field of KEY_FIELDS) {
      const key = field.key(outcome, request);
      node = typeof key === 'object' ? node.atList(key) : node.at(key);
    }
    // The rest of the answer follows from the findings. A changed policy has a new rule object.
    for (const findings of outcome.findings) {
      let results = 1;
      for (const { rule, governs, result } of findings) {
        if (results >= MAX_PACKED) [node, results] = [node.at(results), 1];
        node = node.at(rule);
        results = results * 8 + (governs ? 4 : 0) + (result === 'HELD' ? 0 : result === 'NOT_HELD' ? 1 : 2);
      }
      // Negative, so that it also marks the end of the list.
      node = node.at(-results);
    }
    // But which limit or approval refuses a call follows from stored state, and which budget from its amounts.
    if (outcome.needs || outcome.call.amounts) {
      const { policyIds, message, shadow } = outcome;
      node = node
        .atList(policyIds)
        .at(message)
        .at(shadow?.reason)
        .atList(shadow?.policyIds ?? []);
    }
    return (node.value ??= this.encode(day, request, outcome));
  }

  private encode(day: Day, request: DecisionRequest, result: DecisionResult): EncodedOutcome {
    const outcome = describeDecision(request, result);
    const rules = result.findings.map((list, at) =>
      list.map(({ rule }, index) => this.rules.get(rule) ?? this.addRule(rule, outcome.findings[at]![index]!)),
    );
    const head = this.headOf(JSON.stringify(headPartOf(outcome)));
    const id = outcomeIdOf(JSON.stringify(outcome));
    const numbers = rules.map((list) => list.map(({ number }) => number));
    const record = [RECORD.packedOutcome, day, id, packOutcome(head.number, numbers, outcome)].join('\t');
    const parts = [head, ...new Set(rules.flat())];
    this.tree.bytes += record.length + head.json.length + 8 * parts.length;
    return { id, record, parts, epoch: -1 };
  }

  private addRule(rule: Rule, finding: StoredFinding): Part {
    const part = new Part(this.partCount++, JSON.stringify(rulePartOf(finding)));
    this.rules.set(rule, part);
    return part;
  }

  private headOf(json: string): Part {
    const part = this.heads.get(json) ?? new Part(this.partCount++, json);
    this.heads.set(json, part);
    return part;
  }
}

/** Made from the content, so every node gives an outcome the same one. */
export function outcomeIdOf(body: string): string {
  return BigInt.asIntN(64, BigInt(`0x${hash('sha256', body).slice(0, 16)}`)).toString();
}

function describeDecision(request: DecisionRequest, outcome: DecisionResult): StoredOutcome {
  const { policyIds, obligations, message, needs, shadow } = outcome;
  const findings = outcome.findings.map((list) => list.map(storedFinding));
  return {
    type: 'PBAC_REQUEST',
    ...sharedValues(outcome, request),
    policyIds,
    obligations,
    message,
    needs,
    shadow,
    findings,
  };
}
