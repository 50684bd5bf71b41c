import type { Socket } from 'node:net';
import { Controller } from '@nestjs/common';
import {
  AUTHZEN_PREFIX,
  SEARCH_LIMITS,
  isObject,
  type AuthzenBatch,
  type AuthzenDecision,
  type AuthzenPage,
  type AuthzenRequest,
  type AuthzenSearch,
  type SearchKind,
} from '#contracts';
import { authzenBatchSchema, authzenRequestSchema, authzenSearchSchemas } from '#contracts/schemas';
import type { Span } from '#tracing';
import { DecisionLog } from '../decision-log/decision-log.js';
import { DecisionsService } from '../decisions/decisions.service.js';
import type { Decide } from '../decisions/live-batch.js';
import { DirectPost, type DirectRoute } from '../http/direct-routes.js';
import { SchemaPipe } from '../http/schema.pipe.js';
import { malformed, callersFault } from '../http/validation.js';
import { Store } from '../store/store.js';
import { denial, evaluate } from './evaluation.js';
import { Pacer } from '../pacer.js';
import { Searcher } from './searcher.js';

/** The decision that ends a batch early. */
const STOPS_AT = { execute_all: undefined, deny_on_first_deny: false, permit_on_first_permit: true };

const requestPipe = new SchemaPipe(authzenRequestSchema);

function searchRoute(kind: SearchKind): DirectRoute {
  const [url, summary] = [`${AUTHZEN_PREFIX}/search/${kind}`, `Find the ${kind}s that are allowed`];
  return { url, access: 'lookup', summary, schema: authzenSearchSchemas[kind], bodyLimit: SEARCH_LIMITS.requestBytes };
}

@Controller()
export class AuthzenController {
  private readonly searcher = new Searcher(() => this.store.current());

  constructor(
    private readonly store: Store,
    private readonly log: DecisionLog,
    private readonly decisions: DecisionsService,
  ) {}

  @DirectPost({
    url: `${AUTHZEN_PREFIX}/evaluation`,
    access: 'enforce',
    summary: 'Evaluate a request',
    schema: authzenRequestSchema,
    traced: true,
  })
  async evaluation(request: AuthzenRequest, socket: Socket, bodyBytes: number, span?: Span): Promise<AuthzenDecision> {
    const answer = evaluate(this.store.current(), request, (call) =>
      this.decisions.decide(call, socket, bodyBytes, span),
    );
    if (answer instanceof Promise) return answer;
    await this.log.written();
    return answer;
  }

  @DirectPost({
    url: `${AUTHZEN_PREFIX}/evaluations`,
    access: 'enforce',
    summary: 'Evaluate many requests',
    schema: authzenBatchSchema,
    traced: true,
  })
  async evaluations(
    body: AuthzenBatch,
    socket: Socket,
    bodyBytes: number,
    span?: Span,
  ): Promise<{ evaluations: AuthzenDecision[] } | AuthzenDecision> {
    if (!body.evaluations?.length) return this.evaluation(requestPipe.transform(body), socket, bodyBytes, span);
    const stopsAt = STOPS_AT[body.options?.evaluations_semantic ?? 'execute_all'];
    const evaluations = await this.decisions.decideBatch(body.evaluations, socket, bodyBytes, {
      answerItem: (item, decide) => this.item(body, item, decide),
      answerFailure: denial,
      // A large default is read again for each item, so a batch can be far more work than its size suggests.
      pacer: new Pacer(),
      isLast: ({ decision }) => decision === stopsAt,
      span,
    });
    return { evaluations };
  }

  @DirectPost(searchRoute('subject'))
  searchSubjects(search: AuthzenSearch, socket: Socket): Promise<AuthzenPage> {
    return this.searcher.search('subject', search, () => !socket.readable);
  }

  @DirectPost(searchRoute('resource'))
  searchResources(search: AuthzenSearch, socket: Socket): Promise<AuthzenPage> {
    return this.searcher.search('resource', search, () => !socket.readable);
  }

  @DirectPost(searchRoute('action'))
  searchActions(search: AuthzenSearch, socket: Socket): Promise<AuthzenPage> {
    return this.searcher.search('action', search, () => !socket.readable);
  }

  private item(body: AuthzenBatch, item: Partial<AuthzenRequest>, decide: Decide): AuthzenDecision {
    try {
      if (!isObject(item as unknown)) throw malformed('an item must be an object');
      const request = {
        subject: item.subject ?? body.subject,
        action: item.action ?? body.action,
        resource: item.resource ?? body.resource,
        context: item.context ?? body.context,
      };
      return evaluate(this.store.current(), requestPipe.transform(request), decide);
    } catch (error) {
      return denial(callersFault(error));
    }
  }
}
