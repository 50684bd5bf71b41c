import { checkPolicies, type Cedar, type PolicyCheck } from '#cedar';
import type { Diagnostic } from '#contracts';
import type { Vocabulary } from '#engine';

/**
 * Validates policy texts, and remembers the results for one request. Validation can take seconds, so a write does it
 * before it takes its turn, and again during the turn only for what changed in between: the kill switch never waits for it.
 */
export class Checker {
  private vocabulary: Vocabulary | undefined;
  private readonly results = new Map<string, PolicyCheck>();

  constructor(private readonly cedar: Cedar) {}

  async check(vocabulary: Vocabulary, texts: string[]): Promise<PolicyCheck[]> {
    if (vocabulary !== this.vocabulary) this.results.clear();
    this.vocabulary = vocabulary;
    const missing = [...new Set(texts)].filter((text) => !this.results.has(text));
    const checks = missing.length > 0 ? await checkPolicies(this.cedar, vocabulary, missing) : [];
    for (const [index, text] of missing.entries()) this.results.set(text, checks[index]!);
    return texts.map((text) => this.results.get(text)!);
  }
}

const SHOWN_DIAGNOSTICS = 200;

/** The message and the list of a 422 that may have thousands of causes. */
export function summarize(errors: Diagnostic[]): [message: string, errors: Diagnostic[]] {
  const { policyId, line, column, message } = errors[0]!;
  const place = [policyId, line && `line ${line}`, column && `column ${column}`].filter(Boolean).join(', ');
  const more = errors.length > 1 ? ` (and ${errors.length - 1} more)` : '';
  return [`${place && `${place}: `}${message}${more}`, errors.slice(0, SHOWN_DIAGNOSTICS)];
}
