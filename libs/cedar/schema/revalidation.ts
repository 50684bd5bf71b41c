import { isDeepStrictEqual } from 'node:util';
import { obligationsIn, type PolicyJson, type Vocabulary } from '#engine';
import { maskedFields } from '#obligations';
import { validatorInput } from './validator-input.js';
import { actionUsageOf } from './action-usage.js';
import { SchemaSlicer } from './slicer.js';

/** Makes a signature of what a policy's validation depends on in a vocabulary, apart from the entity types. */
function signatureIn(vocabulary: Vocabulary): (syntax: PolicyJson, masked: string[]) => string {
  const { schema, uncataloguedTool, resultFields } = validatorInput(vocabulary);
  const slicer = new SchemaSlicer(schema, uncataloguedTool);
  return (syntax, masked) => {
    const { signature, toolsInScope } = slicer.slice(actionUsageOf(syntax));
    return (
      signature + masked.filter((field) => toolsInScope.some((id) => resultFields.get(id)?.includes(field))).join()
    );
  };
}

/** Makes a test of whether a change of vocabulary can alter a policy's errors or warnings. */
export function affectedBy(before: Vocabulary, after: Vocabulary): (syntax: PolicyJson) => boolean {
  if (!isDeepStrictEqual(before.entityTypes, after.entityTypes)) return () => true;
  const [signatureBefore, signatureAfter] = [signatureIn(before), signatureIn(after)];
  const answers = new Map<string, boolean>();
  return (syntax) => {
    const masked = obligationsIn(syntax).flatMap(maskedFields);
    const key = JSON.stringify([actionUsageOf(syntax), masked]);
    if (!answers.has(key)) answers.set(key, signatureBefore(syntax, masked) !== signatureAfter(syntax, masked));
    return answers.get(key)!;
  };
}
