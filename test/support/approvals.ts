import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { TYPES, type ApprovalRef, type EntityRef, type JsonObject, type PdpClient } from '#client';

export const APPROVAL_MESSAGE = 'Deleting needs a second pair of eyes';

/** Makes the catalog `vault`, in which each tool needs approval with the given parameters. */
export async function requireApprovals(client: PdpClient, tools: Record<string, string>): Promise<void> {
  const inputSchema = { type: 'object' };
  await client.putCatalog('vault', {
    tools: Object.keys(tools).map((name) => ({ name, group: 'vault:all', inputSchema })),
  });
  const safeguards = Object.entries(tools).map(([name, parameters]) => ({
    id: `approve-${name}`,
    cedar: `@unless_approved("${parameters}") @message("${APPROVAL_MESSAGE}")
      forbid (principal, action == ${TYPES.toolAction}::"vault/${name}", resource);`,
  }));
  const permit = {
    id: 'vault-open',
    cedar: `permit (principal, action in ${TYPES.toolAction}::"vault:all", resource);`,
  };
  await client.applyPolicies({
    policies: [permit, ...safeguards].map((policy) => ({ ...policy, enforcementMode: 'FULL' })),
  });
}

let calls = 0;

/** Calls a tool of `vault`, by default with arguments of its own, and gives the request that it waits for. */
export async function askApproval(
  client: PdpClient,
  principal: EntityRef,
  tool: string,
  args: JsonObject = { call: calls++ },
): Promise<ApprovalRef> {
  const answer = await client.decide({ principal, action: `vault/${tool}`, arguments: args });
  if (!answer.approval) throw new Error(`no approval was asked for: ${JSON.stringify(answer)}`);
  return answer.approval;
}

interface Post {
  path: string;
  id: string;
  /** Undefined if the signature is wrong. */
  body?: { type: string; text: string; data: JsonObject };
}

/** A webhook receiver on loopback. Its address holds a credential, as Slack's does. */
export class WebhookReceiver {
  readonly posts: Post[] = [];
  readonly secret = `whsec_${randomBytes(32).toString('base64')}`;
  readonly path = `/hook/${randomBytes(12).toString('hex')}`;
  respond = (response: ServerResponse): unknown => response.end();

  private readonly server = createServer((request, response) => {
    void text(request).then((body) => {
      const headers = request.headers as Record<string, string>;
      this.posts.push({ path: request.url!, id: headers['webhook-id']!, body: this.verified(body, headers) });
      this.respond(response);
    });
  });

  async start(): Promise<void> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
  }

  get env(): Record<string, string> {
    const { port } = this.server.address() as AddressInfo;
    return {
      PDP_APPROVAL_WEBHOOK_URL: `http://127.0.0.1:${port}${this.path}`,
      PDP_APPROVAL_WEBHOOK_SECRET: this.secret,
    };
  }

  postsOf(id: string): Post[] {
    return this.posts.filter((post) => post.id === id);
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  private verified(body: string, headers: Record<string, string>): Post['body'] {
    try {
      return new Webhook(this.secret).verify(body, headers) as Post['body'];
    } catch {
      return undefined;
    }
  }
}
