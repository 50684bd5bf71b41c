import { PdpError } from '#contracts';
import { decide } from '#engine';
import { NOON, person, policyOf } from '#support/snapshot';

export const TOOL = 'Openiam::McpTool::Action';

export const activeAgent = (id, attrs = {}, parents = []) => ({
  uid: { type: 'Openiam::Nhi', id },
  attrs: { status: 'A', relatedHumanUserId: 'sam', ...attrs },
  parents,
});

export const ask = (snapshot, request, at = NOON) =>
  decide(snapshot, { principal: person('sam'), action: 'whoami', ...request }, at);

/** The result of one condition in a call. */
export function resultOf(snapshot, condition, request = {}, at = NOON) {
  snapshot.policies.put(policyOf('probe', `permit (principal, action, resource) when { ${condition} };`));
  const { findings } = ask(snapshot, request, at);
  snapshot.policies.delete('probe');
  return findings[0].find(({ rule }) => rule.id === 'probe').result;
}

/** The PdpError that `work` throws, if any. Any other error fails the test. */
export function refusalOf(work) {
  try {
    work();
  } catch (error) {
    if (error instanceof PdpError) return error;
    throw error;
  }
  return undefined;
}
