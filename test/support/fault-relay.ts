import { once } from 'node:events';
import { createServer, request, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';

/** `dead` drops the connection, `frozen` never answers, and an object is the answer to give. */
export type Fault = 'dead' | 'frozen' | { status: number; body: string };

/** An HTTP relay on loopback that can fail in place of the server behind it. */
export class FaultRelay {
  url = '';
  fault: Fault | undefined;
  /** The fault hits only paths that end in this. */
  only = '';
  /** The path of each request that has arrived. */
  readonly paths: string[] = [];
  private readonly server: Server;

  constructor(target: string) {
    this.server = createServer((incoming, response) => {
      const { url = '', method, headers } = incoming;
      const fault = url.endsWith(this.only) ? this.fault : undefined;
      this.paths.push(url);
      if (fault === 'frozen') return;
      if (fault === 'dead') return void response.destroy();
      if (fault) return void response.writeHead(fault.status).end(fault.body);
      const outgoing = request(target + url, { method, headers }, (answer) => {
        answer.pipe(response.writeHead(answer.statusCode!, answer.headers));
      });
      incoming.pipe(outgoing.on('error', () => response.destroy()));
    });
  }

  async listen(): Promise<this> {
    this.url = await listenOnLoopback(this.server);
    return this;
  }

  close(): void {
    this.server.close().closeAllConnections();
  }
}

/** Resolves to the server's URL. */
export async function listenOnLoopback(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
