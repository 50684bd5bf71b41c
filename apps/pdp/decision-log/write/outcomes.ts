import { hash } from 'node:crypto';
import type { DecisionRequest } from '#contracts';
import type { DecisionResult } from '#engine';
import type { Day } from '../days.js';
import { OUTCOME_COLUMNS, RECORD, storedFinding, type StoredOutcome } from '../format.js';
import { SHARED_FIELDS, sharedValues } from '../stored-fields.js';
import { KeyTree } from './key-tree.js';

const CACHE_BYTES = 24 * 1024 * 1024;
/** Results are packed three bits each into small integers, which keeps a lookup short. */
const MAX_PACKED = 8 ** 9;

export interface EncodedOutcome {
  /** Made from the content, so every node gives an outcome the same one. */
  id: string;
  record: string;
  /** The spool's epoch when the record was last appended. */
  epoch: number;
}

/** Encodes each distinct outcome once. Its key is the day, every shared field, and the findings. */
export class OutcomeCache {
  private readonly tree = new KeyTree<EncodedOutcome>(CACHE_BYTES);

  get(day: Day, request: DecisionRequest, outcome: DecisionResult): EncodedOutcome {
    let node = this.tree.root().at(day);
    for (const field of SHARED_FIELDS) {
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
    if (!node.value) {
      node.value = encodeOutcome(day, describeDecision(request, outcome));
      this.tree.bytes += node.value.record.length;
    }
    return node.value;
  }
}

export function encodeOutcome(day: Day, outcome: StoredOutcome): EncodedOutcome {
  const body = JSON.stringify(outcome);
  const id = BigInt.asIntN(64, BigInt(`0x${hash('sha256', body).slice(0, 16)}`)).toString();
  const columns = OUTCOME_COLUMNS.map((column) => column.text({ day, id, outcome, body }));
  return { id, record: [RECORD.outcome, ...columns].join('\t'), epoch: -1 };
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
