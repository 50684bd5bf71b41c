import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

export interface ToolAnswer {
  isError: boolean;
  /** The text blocks, joined. */
  text: string;
  structuredContent: unknown;
}

/** The official client. It speaks 2025-11-25 unless `modern` asks for 2026-07-28. */
export async function connectClient(url: string, bearer: string | undefined, { modern = false } = {}): Promise<Client> {
  const versionNegotiation = modern ? { mode: { pin: '2026-07-28' } } : undefined;
  const client = new Client({ name: 'test', version: '1.0.0' }, { versionNegotiation });
  const headers: Record<string, string> = bearer === undefined ? {} : { authorization: `Bearer ${bearer}` };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  return client;
}

export async function callTool(client: Client, name: string, args: Record<string, unknown> = {}): Promise<ToolAnswer> {
  const { content, structuredContent, isError = false } = await client.callTool({ name, arguments: args });
  const text = content.map((block) => (block.type === 'text' ? block.text : '')).join('');
  return { isError, text, structuredContent };
}
