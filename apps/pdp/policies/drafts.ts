import { Injectable } from '@nestjs/common';
import { Cedar } from '#cedar';
import type { PolicyInput } from '#contracts';
import type { PolicySet } from '#engine';
import type { Replica } from '../store/replica.js';
import { Store } from '../store/store.js';
import { ValidationCache } from './validation-cache.js';
import { newTexts, planEdits } from './policy-edits.js';
import { whenPrepared } from '../store/write.js';

interface DraftOptions {
  prune?: boolean;
  /** The ids of stored policies to leave out. */
  deleted?: string[];
  /** Makes each draft FULL. */
  asFull?: boolean;
}

/** Unsaved policies, for simulations and previews. */
@Injectable()
export class Drafts {
  constructor(
    private readonly store: Store,
    private readonly cedar: Cedar,
  ) {}

  /** The stored policies with `drafts` laid over them as a bulk write would, with the same checks of their text. */
  overlay(drafts: PolicyInput[], options?: DraftOptions): Promise<PolicySet> {
    return this.withOverlay(drafts, options, (policies) => policies);
  }

  /** `use` gets the same overlay, and the replica before any later write can have changed it. */
  withOverlay<Result>(
    drafts: PolicyInput[],
    { prune, deleted, asFull }: DraftOptions = {},
    use: (policies: PolicySet, replica: Replica) => Result,
  ): Promise<Result> {
    const laid = asFull ? drafts.map(inForce) : drafts;
    const validations = new ValidationCache(this.cedar);
    return whenPrepared(
      () => validations.check(this.store.snapshot.vocabulary, newTexts(this.store.snapshot, laid)),
      () => {
        const { snapshot } = this.store;
        const plan = planEdits(snapshot, validations, laid, prune, deleted);
        const policies = snapshot.policies.fork();
        for (const id of plan.deleted) policies.delete(id);
        for (const { id, before, fields, syntax } of plan.edits) {
          const version = (before?.version ?? 0) + (syntax ? 1 : 0);
          policies.put({ ...fields, id, version, syntax: syntax ?? policies.get(id)!.syntax });
        }
        return use(policies, snapshot);
      },
    );
  }
}

function inForce(draft: PolicyInput): PolicyInput {
  return { ...draft, enforcementMode: 'FULL', status: draft.status === 'DEPRECATED' ? draft.status : 'ACTIVE' };
}
