import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { EntityRef, LoggedDecision, Policy, PolicyResult } from '#client';
import { policyPath } from '../data/url';
import { ago, kindOf, utc } from './format';

export type Tone = 'good' | 'bad' | 'warn' | 'info' | 'violet' | 'plain';

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

export const OUTCOMES: Record<LoggedDecision, { label: string; tone: Tone }> = {
  ALLOW: { label: 'Allowed', tone: 'good' },
  NO_POLICY_ALLOW: { label: 'No policy: allowed', tone: 'info' },
  DENY: { label: 'Denied', tone: 'bad' },
  NO_POLICY_DENY: { label: 'No policy: denied', tone: 'warn' },
  UNAVAILABLE: { label: 'Unavailable', tone: 'violet' },
  NONE: { label: 'Not asked', tone: 'plain' },
};

export function DecisionBadge({ decision }: { decision: LoggedDecision }): ReactNode {
  return <Badge tone={OUTCOMES[decision].tone}>{OUTCOMES[decision].label}</Badge>;
}

export function ModeBadge(policy: Pick<Policy, 'enforcementMode'> & Partial<Policy>): ReactNode {
  if (policy.status === 'DRAFT') return <Badge>Draft</Badge>;
  if (policy.status === 'DEPRECATED') return <Badge>Deprecated</Badge>;
  if (policy.enforcementMode === 'SHADOW') return <Badge tone="violet">Shadow</Badge>;
  if (policy.enforcementMode === 'FULL') return <Badge tone="good">Full</Badge>;
  return <Badge tone="warn">Partial{typeof policy.percentage === 'number' && ` ${policy.percentage}%`}</Badge>;
}

const EFFECT_TONES = { permit: 'good', forbid: 'bad' } as const;

export function Effect({ effect }: Pick<Policy, 'effect'>): ReactNode {
  return <code className={`toned ${EFFECT_TONES[effect]}`}>{effect}</code>;
}

export function ResultBadge({ result, effect }: { result: PolicyResult; effect: Policy['effect'] }): ReactNode {
  if (result === 'ERROR') return <Badge tone="warn">Error</Badge>;
  return result === 'HELD' ? <Badge tone={EFFECT_TONES[effect]}>Held</Badge> : <Badge>Not held</Badge>;
}

export function PolicyLinks({ ids, most = Infinity }: { ids: string[]; most?: number }): ReactNode {
  if (ids.length === 0) return null;
  return (
    <span className="links">
      {ids.slice(0, most).map((id) => (
        <Link key={id} to={policyPath(id)}>
          {id}
        </Link>
      ))}
      {ids.length > most && <span className="muted">+{ids.length - most}</span>}
    </span>
  );
}

export function Ref({ of, name }: { of: EntityRef; name?: string }): ReactNode {
  return (
    <span title={of.type}>
      <bdi>{of.id}</bdi> {name && <bdi className="muted">{name}</bdi>} <span className="kind">{kindOf(of)}</span>
    </span>
  );
}

export function When({ at, by }: { at: string; by?: string }): ReactNode {
  return (
    <>
      <time dateTime={at} title={`${utc(at)} UTC`}>
        {ago(at)}
      </time>
      {by !== undefined && <small>by {by}</small>}
    </>
  );
}

export function Meter({ value, max, tone }: { value: number; max: number; tone: Tone }): ReactNode {
  return (
    <span className={`meter ${tone}`} aria-hidden>
      <span style={{ width: `${Math.max(0, Math.min(100, (100 * value) / (max || 1)))}%` }} />
    </span>
  );
}
