import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { can } from '../data/session';
import { Code } from '../ui/code';
import { Card } from '../ui/page';

const GATEWAY_CONFIG = `listen: 127.0.0.1:8090
mode: shadow
pdp: { url: "${location.origin}", key: "\${PDP_KEY}" }
mcpServers:
  files:
    command: npx
    args: ["-y", "@modelcontextprotocol/server-filesystem", "/srv/docs"]`;

const COMMANDS = `PDP_KEY=<admin key> mcp-pdp catalog import --config gateway.yaml
PDP_KEY=<enforcer key> mcp-pdp gateway --config gateway.yaml`;

export function Connect(): ReactNode {
  return (
    <Card
      title="No calls yet: connect an MCP server"
      lead="This screen fills in by itself when the first call arrives."
    >
      <ol className="steps">
        <li>
          <h3>{can('administer') ? 'Create two keys' : 'Ask an administrator for two keys'}</h3>
          <p className="muted">
            An <strong>enforcer</strong> key lets the gateway ask for decisions. A <strong>caller</strong> key names the
            person or agent who calls. {can('administer') && <Link to="/keys">Go to Keys</Link>}
          </p>
        </li>
        <li>
          <h3>Describe your server in gateway.yaml</h3>
          <Code text={GATEWAY_CONFIG} copy="the configuration" />
        </li>
        <li>
          <h3>Import its tools, and start the gateway</h3>
          <Code text={COMMANDS} copy="the commands" />
        </li>
        <li>
          <h3>Point the MCP client at the gateway</h3>
          <p className="muted">
            Use <code>http://127.0.0.1:8090/mcp/files</code>, with the caller key as the bearer token. In shadow mode,
            calls are logged and no policy refuses one.
          </p>
        </li>
      </ol>
      <p className="muted">
        A TypeScript server can use <code>mcp-pdp/gate</code> in place of the gateway. To look around with sample
        traffic, run <code>mcp-pdp demo</code>.
      </p>
    </Card>
  );
}
