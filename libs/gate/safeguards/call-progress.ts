import type { Fields } from '#mcp';

/** The progress of one call. MCP requires it to increase, so the server's numbers are moved past the gate's own. */
export class CallProgress {
  private sent = 0;
  private latestFromServer = -1;

  constructor(private readonly send: (params: Fields) => void) {}

  report(message: string): void {
    this.send({ progress: this.latestFromServer + ++this.sent, message });
  }

  /** The params of the server's notification, as the client must get them. */
  fromServer(params: Fields): Fields {
    const { progress, total } = params;
    if (typeof progress !== 'number') return params;
    this.latestFromServer = Math.max(this.latestFromServer, progress);
    if (this.sent === 0) return params;
    return {
      ...params,
      progress: progress + this.sent,
      ...(typeof total === 'number' && { total: total + this.sent }),
    };
  }
}
