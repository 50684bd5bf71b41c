import { CircleAlert, Info, TriangleAlert, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { PdpError, type Diagnostic } from '#client';
import { retryFailed } from '../data/session';

const ICONS = { info: Info, warn: TriangleAlert, bad: CircleAlert };

export function Notice(props: { tone?: keyof typeof ICONS; action?: ReactNode; children: ReactNode }): ReactNode {
  const { tone = 'info', action, children } = props;
  const Icon = ICONS[tone];
  return (
    <div className={`notice line ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
      <Icon />
      <div className="grow">{children}</div>
      {action}
    </div>
  );
}

export function describeDiagnostic({ policyId, line, column, message, help }: Diagnostic): string {
  const place = [policyId, line && `line ${line}`, column && `column ${column}`].filter(Boolean).join(', ');
  return `${place && `${place}: `}${message}${help ? ` (${help})` : ''}`;
}

export function Diagnostics({ of }: { of: Diagnostic[] }): ReactNode {
  return of.map((diagnostic, index) => <p key={index}>{describeDiagnostic(diagnostic)}</p>);
}

export function Failure({ error, retry }: { error: Error | null; retry?: () => unknown }): ReactNode {
  if (!error) return null;
  const details = error instanceof PdpError ? error.errors : undefined;
  const action = retry && (
    <button type="button" className="small" onClick={() => void retry()}>
      Try again
    </button>
  );
  return (
    <Notice tone="bad" action={action}>
      <p className="sentence">{error.message}</p>
      {details && <Diagnostics of={details.slice(0, 10)} />}
    </Notice>
  );
}

export function Loading({ rows = 4 }: { rows?: number }): ReactNode {
  return (
    <div className="skeleton" role="progressbar" aria-label="Loading">
      {Array.from({ length: rows }, (_, index) => (
        <span key={index} />
      ))}
    </div>
  );
}

export function Empty(props: { icon: LucideIcon; title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty stack">
      <props.icon />
      <strong>{props.title}</strong>
      {props.children && <div>{props.children}</div>}
    </div>
  );
}

interface LoadedProps<Data> {
  query: { data: Data | undefined; error: Error | null; isPlaceholderData: boolean };
  rows?: number;
  children: (data: Data) => ReactNode;
}

/** A query's three states. Data that could not be refreshed stays on screen, under the error. */
export function Loaded<Data>({ query, rows, children }: LoadedProps<Data>): ReactNode {
  return (
    <>
      <Failure error={query.error} retry={retryFailed} />
      {query.data === undefined ? (
        !query.error && <Loading rows={rows} />
      ) : (
        <div className="loaded" aria-busy={query.isPlaceholderData}>
          {children(query.data)}
        </div>
      )}
    </>
  );
}
