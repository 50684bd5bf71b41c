import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import spawn from 'cross-spawn';
import type { Message } from '#mcp';
import { networkVariables } from '../config/proxy.js';
import type { ServerConfig } from '../config/schema.js';
import { UnavailableError } from '../messages/errors.js';
import { serialize } from '../messages/json-rpc.js';
import { withinTime } from '../within-time.js';
import { answerIdOf, lineSplitter } from './lines.js';
import { stderrReader } from './stderr.js';
import type { Transport, TransportEvents } from './transport.js';

const MAX_UNREAD_BYTES = 128 * 1024 * 1024;
const GRACE_MS = 1000;
/** A group of its own lets us end what the command started, such as the server that `npx` runs. */
const OWN_GROUP = process.platform !== 'win32';

/** Some servers log to standard output, and failing to parse a line is slow. */
const MAY_BE_MESSAGE = /^\s*\{/;

export class StdioTransport implements Transport {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly ended: Promise<true>;

  constructor({ command, args = [], env, cwd }: ServerConfig, maxBytes: number, events: TransportEvents) {
    const inherited = { ...getDefaultEnvironment(), ...networkVariables(process.env, env) };
    const options = { env: { ...inherited, ...env }, cwd, detached: OWN_GROUP, windowsHide: true };
    this.child = spawn(command!, args, options) as ChildProcessWithoutNullStreams;
    const { child } = this;
    if (!child.stdin) {
      // With no file descriptors left, there is neither a process nor its pipes.
      child.on('error', () => {});
      throw new UnavailableError(`cannot run ${command}: too many open files`, false);
    }
    this.ended = new Promise((resolve) => {
      child.on('error', (error: NodeJS.ErrnoException) => {
        events.onClose(`cannot run ${command}${cwd ? ` in ${cwd}` : ''}: ${error.code}`);
        resolve(true);
      });
      // What it started may hold its pipes open, and 'close' waits for those.
      child.on('exit', () => {
        this.signal('SIGKILL');
        setTimeout(() => [child.stdout, child.stderr].forEach((pipe) => pipe.destroy()), GRACE_MS).unref();
      });
      child.on('close', (code, signal) => {
        events.onClose(`the process ended with ${signal ?? `status ${code}`}`);
        resolve(true);
      });
    });
    const oversized = (head: string, tail: string): void => {
      const id = answerIdOf(head, tail);
      if (id !== undefined) events.onOversized(id);
    };
    child.stdin.on('error', () => events.onPossibleFailure());
    child.stdout.on(
      'data',
      lineSplitter(maxBytes, (line) => MAY_BE_MESSAGE.test(line) && events.onMessage(line), oversized),
    );
    child.stderr.on('data', stderrReader(events.onStderr));
  }

  async send(message: Message): Promise<void> {
    const { stdin } = this.child;
    if (!stdin.writable) throw new UnavailableError('the process has closed its input', false);
    if (stdin.writableLength > MAX_UNREAD_BYTES)
      throw new UnavailableError('the process is not reading its input', false);
    // The calls that were decided together leave in one write.
    if (stdin.writableCorked === 0) {
      stdin.cork();
      process.nextTick(() => stdin.uncork());
    }
    stdin.write(`${serialize(message)}\n`);
  }

  finish(): void {}

  listen(): void {}

  async close(): Promise<void> {
    this.child.stdin.end();
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      if (await withinTime(this.ended, GRACE_MS)) return;
      this.signal(signal);
    }
    await this.ended;
  }

  private signal(signal: NodeJS.Signals): void {
    const { pid } = this.child;
    try {
      if (pid !== undefined) process.kill(OWN_GROUP ? -pid : pid, signal);
    } catch {
      // Nothing is left to end.
    }
  }
}
