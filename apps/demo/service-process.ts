import { messageOf } from '#contracts';
import { serve } from '../pdp/serve.js';

// The channel closes when the demo ends, however it ends.
process.once('disconnect', () => process.kill(process.pid, 'SIGTERM'));
process.channel?.unref();

await serve(process.env).then(
  () => process.send?.({}),
  (error: unknown) => process.send?.({ failure: messageOf(error) }, () => process.exit(1)),
);
