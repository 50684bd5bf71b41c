import { destination, pino, type Logger } from 'pino';
import { redact } from './config/config.js';

export type Log = Logger;

/** Servers print their own tokens often enough that every line is searched for the configured secrets. */
export function createLog(secrets: readonly string[]): Log {
  const asLogged = secrets.map((secret) => JSON.stringify(secret).slice(1, -1));
  const stream = destination({ dest: 2, sync: true });
  stream.on('error', () => {});
  return pino(
    {
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      hooks: { streamWrite: (line) => redact(line, asLogged) },
    },
    stream,
  );
}
