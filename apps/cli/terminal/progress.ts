const FIRST_REPORT_MS = 1000;
const TERMINAL_INTERVAL_MS = 200;
const LOG_INTERVAL_MS = 5000;

export type ReportProgress = (done: number, total?: number) => void;

/** Reports on standard error while `work` is slow: one changing line on a terminal, an occasional line in a log. */
export async function withProgress<Result>(
  label: string,
  work: (report: ReportProgress) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process;
  const started = Date.now();
  let amount = '';
  let drawn = false;
  const draw = (): void => {
    const line = `${label}${amount} (${Math.round((Date.now() - started) / 1000)} s)`;
    stderr.write(stderr.isTTY ? `\r\x1b[K${line}` : `${line}\n`);
    drawn = true;
    timer = setTimeout(draw, stderr.isTTY ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS);
  };
  let timer = setTimeout(draw, FIRST_REPORT_MS);
  try {
    return await work((done, total) => {
      amount = `: ${[done, total].flatMap((figure) => figure?.toLocaleString('en-US') ?? []).join(' of ')}`;
    });
  } finally {
    clearTimeout(timer);
    if (drawn && stderr.isTTY) stderr.write('\r\x1b[K');
  }
}
