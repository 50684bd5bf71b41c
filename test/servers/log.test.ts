import { logSuite } from '../log/suite.ts';

logSuite('postgresql');
