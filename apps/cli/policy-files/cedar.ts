import { Cedar } from '#cedar';

/** Its worker starts on first use and doesn't keep the process alive. */
export const cedar = new Cedar();
