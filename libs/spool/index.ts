export { lockFile, lockFolder } from './lock.js';
export { Spool, type SpoolBatch, type SpoolOptions } from './spool.js';
