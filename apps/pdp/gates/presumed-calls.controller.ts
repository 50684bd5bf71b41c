import type { Socket } from 'node:net';
import { Controller } from '@nestjs/common';
import { API_PREFIX, PdpError, type PresumedCall, type PresumedCallsAnswer } from '#contracts';
import { presumedCallSchema, presumedCallsRequestSchema } from '#contracts/schemas';
import { DecisionLog } from '../decision-log/decision-log.js';
import { DecisionsService } from '../decisions/decisions.service.js';
import type { LiveCall } from '../decisions/live-call.js';
import { DirectPost } from '../http/direct-routes.js';
import { ProblemFilter } from '../http/problem.filter.js';
import { SchemaPipe } from '../http/schema.pipe.js';
import { Store } from '../store/store.js';
import { identify } from './identify.js';

const ROUTE = `${API_PREFIX}/decisions/presumed`;
const callPipe = new SchemaPipe(presumedCallSchema);
/** Nothing else is served while they are decided, so this is about one large decision's worth. */
const BODY_BYTES = 256 * 1024;

type Result = PresumedCallsAnswer['results'][number];

const needsState = (decided: Result | LiveCall): decided is LiveCall =>
  typeof decided === 'object' && 'request' in decided;

/** Lets a gateway ask one question a call, and concurrent calls share the request. */
@Controller()
export class PresumedCallsController {
  constructor(
    private readonly store: Store,
    private readonly decisions: DecisionsService,
    private readonly log: DecisionLog,
    private readonly problems: ProblemFilter,
  ) {}

  @DirectPost({
    url: ROUTE,
    access: 'enforce',
    summary: "Check that each call's credential still names its caller, and decide the call",
    schema: presumedCallsRequestSchema,
    bodyLimit: BODY_BYTES,
  })
  async decide(
    { calls, mayWait }: { calls: unknown[]; mayWait?: boolean },
    socket: Socket,
    bodyBytes: number,
  ): Promise<PresumedCallsAnswer> {
    const start = performance.now();
    const decided = calls.map((call) => (callPipe.problemIn(call) ? 'IDENTIFY' : this.decideOne(call as PresumedCall)));
    let results: Result[];
    // A call that needs no database must not wait for it, least of all in an outage.
    if (mayWait && decided.every(needsState)) {
      const bytesEach = Math.ceil(bodyBytes / calls.length);
      // A failure may come after the commit, so the call must not be asked again.
      const failureOf = (error: unknown): Result => ({ error: this.problems.errorOf(error, ROUTE).toProblem() });
      const finish = (call: LiveCall): Promise<Result> =>
        this.decisions.decideWithState(call, socket, bytesEach).catch(failureOf);
      results = await Promise.all(decided.map(finish));
    } else {
      results = decided.map((each) => (needsState(each) ? 'NEEDS_STATE' : each));
      await this.log.written();
    }
    this.decisions.latency.observe((performance.now() - start) / 1000);
    return { results };
  }

  private decideOne({ request, credential, agentId }: PresumedCall): Result | LiveCall {
    const identity = identify(this.store.current(), credential);
    const isSameCaller =
      identity !== null &&
      identity.refusal === undefined &&
      identity.principal.type === request.principal.type &&
      identity.principal.id === request.principal.id &&
      identity.clientId === request.mcp?.clientId &&
      identity.agentId === agentId;
    if (!isSameCaller) return 'IDENTIFY';
    if (request.minRevision) return 'ASK_ALONE';
    try {
      return this.decisions.decideAtOnce(request);
    } catch (error) {
      // Any other error may come of this call's input, and must not fail the others. Alone, the call meets it again.
      if (error instanceof PdpError && error.status === 503) throw error;
      return 'ASK_ALONE';
    }
  }
}
