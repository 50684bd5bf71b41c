import { LRUCache } from 'lru-cache';
import { ACCESS_CHANGES, TOOL_CHANGES, TYPES } from '#contracts';
import type {
  AccessChange,
  AccessChangeKind,
  AccessPreview,
  EntityRef,
  IndirectChange,
  NamedPrincipal,
  ShareChange,
  ToolChange,
} from '#contracts';
import {
  directionsOf,
  indirectChangesOf,
  PersonProfiles,
  sharesOf,
  shareStepsOf,
  toolChangesOf,
  toolsInScope,
} from '#engine';
import type { Pair, PolicyChange, ShareStep, Tool } from '#engine';
import type { Pacer } from '../pacer.js';
import { positionOf, type SortedIds } from '../store/sorted-ids.js';
import { SAMPLE_SIZE, zerosFor } from './changes.js';

const PRINCIPAL_TYPES: string[] = [TYPES.agent, TYPES.human];
const MAX_CACHED = { max: 20_000, maxSize: 200_000 };
const MAX_COUNTED_LISTS = 1000;
const NO_TOOLS: ToolChange[] = [];

export function kindsOf({ tools, entersShare, leavesShare }: AccessChange): AccessChangeKind[] {
  const kinds: AccessChangeKind[] = TOOL_CHANGES.filter((kind) => tools.some(({ change }) => change === kind));
  if (entersShare.length > 0) kinds.push('entersShare');
  if (leavesShare.length > 0) kinds.push('leavesShare');
  return kinds;
}

export function withName<Item extends NamedPrincipal>({ snapshot }: PolicyChange, item: Item): Item {
  return { ...item, principalName: snapshot.directory.nameOf(item.principal) };
}

/** Goes through the directory's agents and then its people, by id, and finds whose tools a change would change. */
export class AccessScan {
  private readonly tools: Tool[];
  private readonly steps: ShareStep[];
  private readonly profiles: PersonProfiles;
  private readonly byProfile = new LRUCache<string, ToolChange[]>({
    ...MAX_CACHED,
    sizeCalculation: (changes, profile) => 1 + changes.length + (profile.length >> 6),
  });
  private readonly now = Date.now();

  /** With `tool`, only the changes to that tool are looked for. */
  constructor(
    private readonly change: PolicyChange,
    private readonly sortedIds: SortedIds,
    private readonly pacer: Pacer,
    tool?: string,
  ) {
    this.tools = toolsInScope(change).filter(({ node }) => (tool ?? node.id) === node.id);
    this.steps = tool === undefined ? shareStepsOf(change) : [];
    this.profiles = new PersonProfiles(change.snapshot.directory, this.tools);
  }

  async summary(): Promise<AccessPreview> {
    const principals = zerosFor(ACCESS_CHANGES);
    const shares = this.steps.map(({ policyId }): ShareChange => ({
      policyId,
      inScope: 0,
      before: 0,
      after: 0,
      sample: [],
    }));
    const sample: AccessChange[] = [];
    const tools = new ToolTally();
    let total = 0;
    await this.run(undefined, (item, governed) => {
      total++;
      for (const [at, pair] of governed.entries()) {
        if (!pair) continue;
        const share = shares[at]!;
        share.inScope++;
        share.before += Number(pair[0]);
        if (pair[1] && share.after++ < SAMPLE_SIZE)
          share.sample.push(withName(this.change, { principal: item.principal }));
      }
      const kinds = kindsOf(item);
      if (kinds.some((kind) => principals[kind] < SAMPLE_SIZE)) sample.push(withName(this.change, item));
      for (const kind of kinds) principals[kind]++;
      tools.add(item);
    });
    const byTool = tools.byTool();
    const indirect: IndirectChange[] = [];
    for (const tool of this.tools) {
      for (const type of PRINCIPAL_TYPES) {
        if (this.pacer.due) await this.pacer.pause();
        indirect.push(...indirectChangesOf(this.change, tool, type).filter((each) => !tools.has(each)));
      }
    }
    return { total, principals, byTool, indirect, shares, sample };
  }

  /** Gives `visit` each principal after `last`, changed or not, until it returns true. */
  async run(
    last: EntityRef | undefined,
    visit: (item: AccessChange, governed: (Pair<boolean> | undefined)[]) => boolean | void,
  ): Promise<void> {
    const { change, steps, pacer } = this;
    const { snapshot } = change;
    for (const policy of this.tools.length > 0 ? change.enforced : []) {
      if (pacer.due) await pacer.pause();
      this.profiles.add(policy);
    }
    for (const type of PRINCIPAL_TYPES.slice(last ? PRINCIPAL_TYPES.indexOf(last.type) : 0)) {
      const ids = await this.sortedIds.of(snapshot, [type], snapshot.revision);
      const lastId = type === last?.type ? last.id : undefined;
      for (let at = positionOf(ids, lastId ?? ''); at < ids.length; at++) {
        if (pacer.due) await pacer.pause();
        const principal = { type, id: ids[at]! };
        const node = snapshot.directory.find(principal);
        if (!node || principal.id === lastId) continue;
        const profile = type === TYPES.human && this.tools.length > 0 ? this.profiles.of(node) : undefined;
        const tools = (profile && this.byProfile.get(profile)) || (await this.toolsOf(principal, profile));
        const governed = steps.length > 0 ? sharesOf(change, steps, principal) : [];
        const movedTo = (side: 0 | 1): string[] =>
          steps.flatMap(({ policyId }, step) => (governed[step]?.[side] && !governed[step][1 - side] ? policyId : []));
        if (visit({ principal, tools, entersShare: movedTo(1), leavesShare: movedTo(0) }, governed)) return;
      }
    }
  }

  private async toolsOf(principal: EntityRef, profile: string | undefined): Promise<ToolChange[]> {
    const changeTo = this.tools.length > 0 ? toolChangesOf(this.change, principal, this.now) : undefined;
    const changes: ToolChange[] = [];
    for (const tool of changeTo ? this.tools : []) {
      if (this.pacer.due) await this.pacer.pause();
      const change = changeTo!(tool);
      if (change) changes.push(change);
    }
    if (profile) this.byProfile.set(profile, changes);
    return changes.length > 0 ? changes : NO_TOOLS;
  }
}

/** Counts principals by tool. A list of changes that many principals share is gone through once. */
class ToolTally {
  private readonly lists = new Map<ToolChange[], number>();
  private readonly rows = new Map<string, AccessPreview['byTool'][number]>();
  private readonly directions = new Set<string>();
  private principalType = '';

  add({ principal, tools: changes }: AccessChange): void {
    if (principal.type !== this.principalType) this.flush();
    this.principalType = principal.type;
    if (this.lists.set(changes, (this.lists.get(changes) ?? 0) + 1).size > MAX_COUNTED_LISTS) this.flush();
  }

  byTool(): AccessPreview['byTool'] {
    this.flush();
    const size = (row: AccessPreview['byTool'][number]): number =>
      TOOL_CHANGES.reduce((sum, kind) => sum + row[kind], 0);
    return [...this.rows.values()].toSorted((a, b) => size(b) - size(a) || (a.tool < b.tool ? -1 : 1));
  }

  /** Whether the tool changes in that way for a principal of that type. Call `byTool` first. */
  has({ principalType, change, tool }: IndirectChange): boolean {
    return this.directions.has(`${principalType} ${change} ${tool}`);
  }

  private flush(): void {
    for (const [changes, principals] of this.lists) {
      for (const { tool, change } of changes) {
        if (!this.rows.has(tool)) this.rows.set(tool, { tool, ...zerosFor(TOOL_CHANGES) });
        this.rows.get(tool)![change] += principals;
        for (const direction of directionsOf(change)) this.directions.add(`${this.principalType} ${direction} ${tool}`);
      }
    }
    this.lists.clear();
  }
}
