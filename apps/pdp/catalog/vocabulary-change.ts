import { loadVocabulary, type Cedar } from '#cedar';
import type { Catalog, Diagnostic } from '#contracts';
import type { Vocabulary } from '#engine';
import { Checker } from '../policies/checker.js';
import type { Replica } from '../sync/replica.js';

export interface Proposal {
  catalogs: ReadonlyMap<string, Catalog>;
  schemaText: string;
}

export interface Assessment {
  vocabulary: Vocabulary;
  /** The stored policies that don't fit it, by id. */
  misfits: Map<string, Diagnostic[]>;
}

/** A change of schema or catalog. Assess it before the write and again inside it: the second time is nearly free. */
export class VocabularyChange {
  private readonly checker: Checker;
  private built: { from: Vocabulary; vocabulary: Vocabulary } | undefined;

  constructor(
    private readonly cedar: Cedar,
    private readonly propose: (current: Proposal) => Proposal,
  ) {
    this.checker = new Checker(cedar);
  }

  async assess(snapshot: Replica): Promise<Assessment> {
    const from = snapshot.vocabulary;
    if (!this.built || this.built.from !== from) {
      const { catalogs, schemaText } = this.propose({ catalogs: from.catalogs, schemaText: snapshot.schemaText });
      this.built = { from, vocabulary: await loadVocabulary(this.cedar, catalogs, schemaText) };
    }
    const { vocabulary } = this.built;
    const policies = [...snapshot.storedPolicies.values()];
    const checks = await this.checker.check(
      vocabulary,
      policies.map(({ cedar }) => cedar),
    );
    const misfits = new Map<string, Diagnostic[]>();
    for (const [index, { id }] of policies.entries()) {
      const { errors } = checks[index]!;
      if (errors.length > 0)
        misfits.set(
          id,
          errors.map((error) => ({ ...error, policyId: id })),
        );
    }
    return { vocabulary, misfits };
  }
}
