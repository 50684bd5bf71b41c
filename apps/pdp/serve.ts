import { API_PREFIX, TYPES } from '#contracts';
import { startNode, type RunningNode } from './node.js';
import { Settings, type Environment } from './settings.js';
import { Logger } from './telemetry/logger.js';

/** `mcp-pdp serve`: runs a node until SIGTERM or SIGINT. */
export async function serve(env: Environment): Promise<void> {
  const settings = new Settings(env);
  const logger = new Logger(settings);
  const node = await startNode(settings, logger, () => {
    logger.log.error('the embedded database has stopped; answered decisions are safe in the spool');
    stop(1);
  });

  let stopping = false;
  function stop(exitCode: number): void {
    if (stopping) return;
    stopping = true;
    logger.log.info('stopping');
    node.stop().then(
      () => process.exit(exitCode),
      (err: unknown) => {
        logger.log.error({ err }, 'the stop was not clean');
        process.exit(1);
      },
    );
  }
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => stop(0));

  logger.log.info({ host: settings.host, port: node.port }, 'serving');
  process.stdout.write(greeting(settings, node));
}

function greeting({ localUrl: url, databaseUrl, dataDir, adminKey }: Settings, { firstKey }: RunningNode): string {
  const request = { principal: { type: TYPES.human, id: 'jane.doe' }, action: 'get_user' };
  const keyLines = firstKey ? `\nAdmin key, shown only this once:\n\n  export PDP_KEY=${firstKey}\n` : '';
  return `
mcp-pdp is serving at ${url}, on ${databaseUrl ? 'PostgreSQL' : `the embedded database in ${dataDir}`}
The console is at ${url}/ and the API reference at ${url}/docs
${keyLines}
Ask for a decision:

  curl ${url}${API_PREFIX}/decisions \\
    -H "Authorization: Bearer ${firstKey ?? (adminKey ? '$PDP_ADMIN_KEY' : '$PDP_KEY')}" -H 'Content-Type: application/json' \\
    -d '${JSON.stringify(request)}'

`;
}
