import { validateHeaderName, validateHeaderValue } from 'node:http';
import { z } from 'zod';
import { DEFAULT_CATALOG } from '#contracts';
import { targetRuleSchema } from '#engine';

const MIB = 1024 * 1024;

/** Keys that MCP clients keep beside a server for their own use. A pasted block may have them. */
const CLIENT_KEYS = ['alwaysAllow', 'autoApprove', 'description', 'icon', 'name', 'timeout', 'trust'];
const RESERVED_HEADERS = /^(?:mcp-.*|accept|connection|content-(?:type|length)|last-event-id|transfer-encoding)$/i;

const text = z.string().min(1, 'must not be empty');
const scalarText = z
  .string({ error: ({ input }) => (input === null ? 'has no value' : 'must be text: put it in quotes') })
  .refine((value) => !value.includes('\0'), 'must not hold a NUL character');
const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' });
const flag = z.union([z.boolean(), z.stringbool()], { error: 'must be true or false' });

/** A value from `${NAME}` is always text, so numbers are taken as text too. */
const amount = (max: number): z.ZodType<number> =>
  z.preprocess(
    (value) => (typeof value === 'string' && /^\d+(?:\.\d+)?$/.test(value) ? Number(value) : value),
    z.number('must be a number').positive().max(max),
  );
const count = (max: number): z.ZodType<number> => amount(max).refine(Number.isInteger, 'must be a whole number');

const listen = z.union([z.string(), z.number()]).transform((value, context) => {
  const [, host = '127.0.0.1', port] = /^(?:(\[[\da-f:.]+\]|[\w.-]+):)?(\d{1,5})$/i.exec(String(value)) ?? [];
  if (Number(port) >= 1 && Number(port) <= 65_535 && URL.canParse(`http://${host}`))
    return { host, port: Number(port) };
  context.addIssue('must be HOST:PORT, such as 127.0.0.1:8090');
  return z.NEVER;
});

const targetRule = targetRuleSchema.safeExtend({ optional: flag.optional() });

const headers = z.record(z.string(), scalarText).superRefine((fields, context) => {
  for (const [name, value] of Object.entries(fields)) {
    const refuse = (message: string): void => context.addIssue({ code: 'custom', path: [name], message });
    if (RESERVED_HEADERS.test(name)) refuse('is set by the gateway');
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      refuse('has a character that an HTTP header cannot carry');
    }
  }
});

const server = z
  .strictObject({
    ...(Object.fromEntries(CLIENT_KEYS.map((key) => [key, z.unknown().optional()])) as object),
    type: z
      .enum(['stdio', 'http', 'streamable-http', 'streamableHttp'], {
        error: 'must be stdio or http (Streamable HTTP); the older sse transport is not supported',
      })
      .optional(),
    disabled: flag.default(false),
    command: scalarText.min(1, 'must not be empty').optional(),
    args: z.array(scalarText).optional(),
    env: z.record(z.string().regex(/^[^=\0]+$/), scalarText).optional(),
    cwd: scalarText.optional(),
    url: httpUrl.optional(),
    headers: headers.optional(),
    targets: z.array(targetRule).default([]),
    sampling: flag.default(false),
    elicitation: flag.default(false),
    perCaller: flag.default(true),
    timeoutSeconds: amount(86_400).default(55),
  })
  .transform((entry, context) => {
    const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
    const { command, url, sampling, elicitation } = entry;
    if (command === undefined && url === undefined) context.addIssue('needs a command or a url');
    const misplaced = url === undefined ? (['headers'] as const) : (['command', 'args', 'env', 'cwd'] as const);
    for (const key of misplaced) {
      if (entry[key] !== undefined) refuse(key, `does not go with ${url === undefined ? 'command' : 'url'}`);
    }
    if ((sampling || elicitation) && !entry.perCaller) {
      refuse('perCaller', 'cannot be false with sampling or elicitation: a shared server could ask the wrong caller');
    }
    return entry;
  });

const serverName = z
  .string()
  .regex(/^[a-z\d][\w.-]{0,63}$/i, 'a server name has up to 64 letters, digits, "_", "." and "-"')
  .refine((name) => name !== DEFAULT_CATALOG, `"${DEFAULT_CATALOG}" is the name of the service's own catalog`);

const hostName = text.refine(
  (host) => URL.canParse(`http://${host}`) && new URL(`http://${host}`).hostname === host.toLowerCase(),
  'must be a host name, with no scheme or port',
);

export const configSchema = z.strictObject({
  listen: listen.prefault('127.0.0.1:8090'),
  publicUrl: httpUrl.refine((url) => !/[?#@]/.test(url), 'must have no user, query or fragment').optional(),
  allowedHosts: z.array(hostName).default([]),
  allowedOrigins: z.array(httpUrl).default([]),
  mode: z
    .preprocess(
      (mode) => (typeof mode === 'string' ? mode.toLowerCase() : mode),
      z.enum(['off', 'shadow', 'enforce'], 'must be off, shadow or enforce'),
    )
    .optional(),
  approvalWaitSeconds: z
    .union([z.literal([0, '0']).transform(Number), amount(86_400)], 'must be a number from 0 to 86400')
    .optional(),
  dataDir: text.optional(),
  pdp: z.strictObject({ url: httpUrl, key: text, timeoutMs: count(60_000).optional() }),
  oauth: z
    .strictObject({
      issuer: httpUrl,
      audience: z.union([text, z.array(text).min(1)]).optional(),
      jwksUri: httpUrl.optional(),
      subjectClaim: text.optional(),
      personClaim: text.optional(),
      groupsClaim: text.optional(),
      allowedClients: z.array(text).optional(),
      scopes: z.array(text).optional(),
    })
    .optional(),
  limits: z
    .strictObject({
      requestsPerSecond: amount(1_000_000).default(2000),
      callsInFlight: count(100_000).default(128),
      resultBytes: count(256 * MIB).default(16 * MIB),
      sessions: count(100_000).default(256),
      processes: count(10_000).default(32),
    })
    .prefault({}),
  mcpServers: z.record(serverName, server).refine((servers) => Object.keys(servers).length > 0, 'names no server'),
});

export type ParsedConfig = z.output<typeof configSchema>;
export type Limits = ParsedConfig['limits'];
export type ServerConfig = z.output<typeof server> & { name: string };
