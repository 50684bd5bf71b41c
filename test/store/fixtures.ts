import { afterAll, beforeAll } from 'vitest';
import { TYPES } from '#client';
import { startService, type ServiceOptions, type TestService } from '#support/service';

export const person = (id: string) => ({ type: TYPES.human, id });
export const agent = (id: string) => ({ type: TYPES.agent, id });
export const role = (id: string) => ({ type: TYPES.role, id });

export const activeAgent = (id: string, attrs = {}) => ({
  uid: agent(id),
  attrs: { status: 'A', healthScore: 80, relatedHumanUserId: 'sam', ...attrs },
});

export const forbid = (tool: string, condition = 'true') =>
  `forbid (principal, action == Openiam::McpTool::Action::"${tool}", resource) when { ${condition} };`;

/** One service for the whole file. */
export function useService(options?: () => ServiceOptions) {
  const holder = {} as { service: TestService; client: TestService['client'] };
  beforeAll(async () => {
    holder.service = await startService(options?.());
    holder.client = holder.service.client;
  });
  afterAll(() => holder.service?.dispose());
  return holder;
}

export async function problemOf(pending: Promise<Response>) {
  const response = await pending;
  const problem = (await response.json()) as { status: number; code: string; detail: string; errors?: object[] };
  if (!response.headers.get('content-type')?.startsWith('application/problem+json'))
    throw new Error(`not a problem: ${JSON.stringify(problem)}`);
  if (problem.status !== response.status)
    throw new Error(`status ${response.status} in a problem of ${problem.status}`);
  return problem;
}
