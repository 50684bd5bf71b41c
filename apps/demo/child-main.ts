import { messageOf } from '#contracts';

// The channel closes when the demo ends, however it ends.
process.once('disconnect', () => process.kill(process.pid, 'SIGTERM'));
process.channel?.unref();

async function start([program, config = '']: string[]): Promise<unknown> {
  if (program === 'service') return (await import('../pdp/serve.js')).serve(process.env);
  return (await import('../gateway/main.js')).runGateway({ config }, process.env);
}

await start(process.argv.slice(2)).then(
  () => process.send?.({}),
  (error: unknown) => process.send?.({ failure: messageOf(error) }, () => process.exit(1)),
);
