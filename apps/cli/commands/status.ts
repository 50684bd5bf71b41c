import type { Command } from 'commander';
import { defineWithJson } from '../options.js';
import { listAll } from '../paging.js';
import { connect, serviceUrl } from '../service.js';
import { fields, paragraphs, show, table, type JsonOption } from '../terminal/output.js';
import { addChangesCommand } from './changes.js';

export function addStatusCommands(program: Command): void {
  defineWithJson(program, 'status', 'show the service, its nodes and the key in use', ['status']).action(showStatus);
  addChangesCommand(program);
}

async function showStatus(options: JsonOption): Promise<void> {
  const client = connect();
  const [status, key, nodes] = await Promise.all([
    client.getStatus(),
    client.getOwnKey(),
    listAll((page) => client.listNodes(page)),
  ]);
  show(options, { url: serviceUrl(), ...status, key, nodes }, () =>
    paragraphs(
      fields({
        Service: `${serviceUrl()} (version ${status.version})`,
        Database: status.database,
        Revision: String(status.revision),
        Policies: status.policies,
        Entities: status.entities,
        Key: `${key.name} (${key.role})`,
      }),
      table(nodes, {
        NODE: (node) => node.id,
        HOST: (node) => node.host,
        VERSION: (node) => node.version,
        REVISION: (node) => String(node.revision),
        LIVE: (node) => node.live,
        BROKER: (node) => node.broker,
        'LAST SEEN': (node) => node.lastSeenAt,
      }),
    ),
  );
}
