export const PROTOCOLS = ['http/protobuf', 'http/json'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/** An empty variable counts as unset. OpenTelemetry's own packages read the others from `process.env` too. */
const setting = (name: string): string | undefined => process.env[name]?.trim().toLowerCase() || undefined;

/**
 * How spans are exported, or undefined if they are not. A platform often sets these variables for all its programs, so a
 * value that isn't supported is a warning, and no reason to refuse to start.
 */
export function exportProtocol(warn: (message: string) => void): Protocol | undefined {
  if (setting('OTEL_SDK_DISABLED') === 'true') return undefined;
  const endpoints = ['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', 'OTEL_EXPORTER_OTLP_ENDPOINT'].filter(setting);
  const exporters = setting('OTEL_TRACES_EXPORTER') ?? (endpoints.length > 0 ? 'otlp' : 'none');
  if (!exporters.split(/\s*,\s*/).includes('otlp')) {
    if (exporters !== 'none') warn(`tracing is off: OTEL_TRACES_EXPORTER must be otlp or none, not ${exporters}`);
    return undefined;
  }
  // The SDK would send to its default address instead, and print this one, which may hold a password.
  const unusable = endpoints.find((each) => !/^https?:\/\//.test(setting(each)!) || !URL.canParse(setting(each)!));
  if (unusable) {
    warn(`tracing is off: ${unusable} must be an http:// or https:// address`);
    return undefined;
  }
  const name = ['OTEL_EXPORTER_OTLP_TRACES_PROTOCOL', 'OTEL_EXPORTER_OTLP_PROTOCOL'].find(setting);
  if (!name) return PROTOCOLS[0];
  const protocol = PROTOCOLS.find((each) => each === setting(name));
  if (!protocol) warn(`tracing is off: ${name} must be ${PROTOCOLS.join(' or ')}, not ${setting(name)}`);
  return protocol;
}
