import { describe } from 'vitest';
import { accessCases } from './access-cases.js';
import { badInputCases } from './bad-input-cases.js';
import { fuzzCases } from './fuzz-cases.js';
import { limitCases } from './limit-cases.js';
import { secrecyCases } from './secrecy-cases.js';
import { useStage } from './stage.js';

// In this order: the last group searches what all the others made the service say.
const stage = useStage();
describe('access', () => accessCases(stage));
describe('fuzzing', () => fuzzCases(stage));
describe('bad input', () => badInputCases(stage));
describe('limits', () => limitCases(stage));
describe('what the service gives away', () => secrecyCases(stage));
