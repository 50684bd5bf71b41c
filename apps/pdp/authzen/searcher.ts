import {
  MCP_BINDING,
  TYPES,
  type AuthzenEntity,
  type AuthzenPage,
  type AuthzenRequest,
  type AuthzenResult,
  type AuthzenSearch,
  type DecisionRequest,
  type PdpError,
  type SearchKind,
  type Verdict,
} from '#contracts';
import { decide, type Snapshot } from '#engine';
import { callersFault } from '../http/validation.js';
import { ActionNames } from './action-names.js';
import { evaluate } from './evaluation.js';
import { isIdentity, principalOf } from './mapping.js';
import { Pacer } from '../pacer.js';
import { pagePositionOf, encodeToken } from './page-token.js';
import { SortedIds, positionOf } from '../store/sorted-ids.js';

/** Answers a search by evaluating each candidate, in the order of their ids. Nothing is logged. */
export class Searcher {
  private readonly sortedIds = new SortedIds();

  constructor(private readonly current: () => Snapshot) {}

  async search(kind: SearchKind, search: AuthzenSearch, abandoned = (): boolean => false): Promise<AuthzenPage> {
    let snapshot = this.current();
    const position = pagePositionOf(kind, search, snapshot.revision);
    const given = (['subject', 'resource'] as const).filter((part) => part !== kind);
    const known = given.every((part) => isKnown(snapshot, search[part] as AuthzenEntity));
    const ids = known ? await this.candidates(snapshot, kind, search, position.revision) : [];

    const results: AuthzenResult[] = [];
    const pacer = new Pacer();
    const now = Date.now();
    // A search reads no state: it checks no limit or approval, and nothing is remembered.
    let verdict: Verdict | undefined;
    const decideNow = (call: DecisionRequest): Verdict => (verdict = decide(snapshot, call, now, []));
    const page = (token: string): AuthzenPage => ({ page: { next_token: token, count: results.length }, results });
    let fault: PdpError | undefined;
    let decided = position.from !== '';
    for (let index = positionOf(ids, position.from); index < ids.length; index++) {
      if (pacer.due) {
        await pacer.pause();
        if (abandoned()) break;
        snapshot = this.current();
      }
      const id = ids[index]!;
      try {
        const request = withCandidate(kind, search, id);
        const { decision, context } = evaluate(snapshot, request, decideNow);
        decided ||= context?.error?.code !== 'NOT_APPLICABLE';
        if (!decision || (kind !== 'action' && !exists(snapshot, request[kind]))) continue;
        if (results.length === position.limit) return page(encodeToken({ ...position, from: id }));
        const terms = { ...context, needs: verdict?.needs };
        results.push(kind === 'action' ? { name: id, ...terms } : { type: request[kind].type, id, ...terms });
      } catch (error) {
        fault ??= callersFault(error);
      }
    }
    // An empty list would hide that the search itself is wrong.
    if (fault && !decided) throw fault;
    return page('');
  }

  private async candidates(
    snapshot: Snapshot,
    kind: SearchKind,
    search: AuthzenSearch,
    since: number,
  ): Promise<string[]> {
    const { vocabulary } = snapshot;
    if (kind === 'action') return [...new Set([...ActionNames.of(vocabulary).all, MCP_BINDING.action])].sort();
    const { type } = search[kind];
    if (isIdentity(vocabulary, type)) return this.sortedIds.of(snapshot, [TYPES.agent, TYPES.human], since);
    if (isToolType(snapshot, type)) return vocabulary.tools.map(({ node }) => node.id).sort();
    const declared = vocabulary.entityTypes.get(type);
    return declared ? (declared.enum?.toSorted() ?? this.sortedIds.of(snapshot, [type], since)) : [];
  }
}

function withCandidate(kind: SearchKind, search: AuthzenSearch, id: string): AuthzenRequest {
  const { subject, action, resource, context } = search as AuthzenRequest;
  return {
    subject: kind === 'subject' ? { type: subject.type, id, properties: subject.properties } : subject,
    // A search makes no call, so one without arguments asks about calls that have none.
    action:
      kind === 'action' ? { name: id, properties: {} } : { name: action.name, properties: action.properties ?? {} },
    resource: kind === 'resource' ? { type: resource.type, id, properties: resource.properties } : resource,
    context,
  };
}

function isToolType({ vocabulary }: Snapshot, type: string): boolean {
  return type === TYPES.tool || (type === MCP_BINDING.resourceType && !vocabulary.entityTypes.has(type));
}

function exists(snapshot: Snapshot, entity: AuthzenEntity): boolean {
  const { vocabulary, directory } = snapshot;
  if (isToolType(snapshot, entity.type)) return vocabulary.tool(entity.id).listing !== undefined;
  return (
    vocabulary.entityTypes.get(entity.type)?.enum?.includes(entity.id) ?? directory.has(principalOf(snapshot, entity))
  );
}

/** An entity that the request describes needn't be stored. */
function isKnown(snapshot: Snapshot, entity: AuthzenEntity): boolean {
  const described = Object.keys(entity.properties ?? {}).length > 0 && snapshot.vocabulary.entityTypes.has(entity.type);
  return described || exists(snapshot, entity);
}
