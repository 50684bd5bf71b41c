import { logSuite } from './suite.ts';

logSuite('embedded');
