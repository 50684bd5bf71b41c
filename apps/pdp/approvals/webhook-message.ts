import { TYPES, visibleText, type Approval } from '#contracts';

const LONGEST_TEXT = 300;
const MOST_MESSAGES = 3;
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

const escapeMarkup = (text: string): string => text.replace(/[&<>]/g, (character) => ENTITIES[character]!);

/**
 * Users' text as a code span that it can't leave. Slack also makes links and mentions of bare addresses and names, so
 * a zero-width space breaks each of those.
 */
function quoted(text: string): string {
  const short = text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text;
  const unlinked = visibleText(short).replace(/[@#:.](?=\S)/g, '$&\u200B');
  return `\`${escapeMarkup(unlinked.replaceAll('`', "'"))}\``;
}

function textOf({ principal, agentId, tool, policies, by, url, expiresAt }: Approval): string {
  const through = agentId && principal.type !== TYPES.agent ? `, through ${quoted(agentId)},` : '';
  const messages = new Set(policies.flatMap(({ message }) => message ?? []));
  return [
    `${quoted(principal.id)}${through} asks for approval to call ${quoted(tool)}.`,
    ...[...messages].slice(0, MOST_MESSAGES).map(quoted),
    `${quoted(by.join(' or '))} may answer until ${expiresAt.slice(0, 16).replace('T', ' ')} UTC: <${escapeMarkup(url)}>`,
  ].join('\n');
}

/** The webhook's body. The fields are listed, so that nothing of what the call acts on goes with them. */
export function webhookMessage(approval: Approval): string {
  const { id, url, status, principal, agentId, clientId, sponsorId, tool, policies, by, expiresAt } = approval;
  return JSON.stringify({
    type: 'approval.requested',
    timestamp: approval.createdAt,
    text: textOf(approval),
    data: { id, url, status, principal, agentId, clientId, sponsorId, tool, policies, by, expiresAt },
  });
}
