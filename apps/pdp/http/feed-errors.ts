import { PdpError } from '#contracts';

export const anotherStore = (): PdpError => new PdpError('CONFLICT', 'the cursor is from another store');

export const restoredStore = (): PdpError =>
  new PdpError('CONFLICT', 'the database was restored to a time before the cursor, so its place is lost');
