import type { Directory } from './directory/directory.js';
import type { PolicySet } from './policies/policy-set.js';
import type { Vocabulary } from './vocabulary/vocabulary.js';

/** All that a decision rests on. Its parts are changed in place, between decisions. */
export interface Snapshot {
  revision: number;
  vocabulary: Vocabulary;
  directory: Directory;
  policies: PolicySet;
}
