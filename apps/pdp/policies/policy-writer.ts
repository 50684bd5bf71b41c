import { Injectable } from '@nestjs/common';
import { Cedar, checkPolicies } from '#cedar';
import {
  PdpError,
  type Policy,
  type PolicyApply,
  type PolicyApplyResult,
  type PolicyFields,
  type PolicyInput,
  type PolicyVersion,
  type Validation,
} from '#contracts';
import { VersionRow } from '../database/tables.js';
import type { StoredPolicy } from '../sync/replica.js';
import { Store } from '../sync/store.js';
import type { Actor, Write } from '../sync/write.js';
import { Checker, summarize } from './checker.js';
import { fieldsOf, planEdits, type Edit, type Plan } from './plan.js';
import { noPolicy, readPolicy, versionOf } from './policy-reader.js';
import { deletePolicies, insertVersions, savePolicies } from './policy-rows.js';
import type { VersionDto } from './policy.dto.js';

@Injectable()
export class PolicyWriter {
  constructor(
    private readonly store: Store,
    private readonly cedar: Cedar,
  ) {}

  async validate(text: string): Promise<Validation> {
    const { errors, warnings } = (await checkPolicies(this.cedar, this.store.snapshot.vocabulary, [text]))[0]!;
    return { valid: errors.length === 0, errors, warnings };
  }

  create(input: PolicyInput, actor: Actor): Promise<Policy> {
    return this.saveOne(input, actor, () => {
      if (this.store.policies.has(input.id)) throw new PdpError('ALREADY_EXISTS', `the policy ${input.id} exists`);
    });
  }

  update(id: string, patch: Partial<PolicyFields>, actor: Actor, ifRevision?: number): Promise<Policy> {
    return this.saveOne({ id, ...patch }, actor, () => this.stored(id, ifRevision));
  }

  delete(id: string, actor: Actor, ifRevision?: number): Promise<void> {
    return this.store.write(actor, (write) => deletePolicies(write, [this.stored(id, ifRevision).id]));
  }

  async apply(
    { policies, prune, dryRun = false }: PolicyApply,
    actor: Actor,
    ifRevision?: number,
  ): Promise<PolicyApplyResult> {
    const checker = await this.checkAhead(policies);
    return this.store.write(actor, async (write) => {
      if (ifRevision !== undefined) await refuseIfAnyChanged(write, ifRevision);
      const plan = await planEdits(this.store.snapshot, checker, policies, prune);
      if (!dryRun) await savePlan(write, plan);
      return {
        created: plan.edits.filter(({ before }) => !before).map(({ id }) => id),
        updated: plan.edits.filter(({ before }) => before).map(({ id }) => id),
        deleted: plan.deleted,
        unchanged: plan.unchanged,
        warnings: plan.warnings,
        dryRun,
        revision: write.kinds.size > 0 ? write.revision : this.store.snapshot.revision,
      };
    });
  }

  async addVersion(
    id: string,
    { cedar, comment, makeCurrent }: VersionDto,
    actor: Actor,
    ifRevision?: number,
  ): Promise<PolicyVersion> {
    const checker = await this.checkAhead([{ id, cedar }]);
    return this.store.write(actor, async (write) => {
      const before = this.stored(id, ifRevision);
      const syntax = await this.validSyntax(checker, id, cedar);
      const versions = await insertVersions(write, [{ id, cedar, syntax }], comment);
      const version = versions.get(id)!;
      write.record('policy', 'version added', id, { version, comment });
      if (makeCurrent) await savePolicies(write, [unedited(before)], versions);
      const row = await write.manager.findOneByOrFail(VersionRow, { policyId: id, version });
      return versionOf(row, makeCurrent ? version : before.version);
    });
  }

  setCurrent(id: string, version: number, actor: Actor, ifRevision?: number): Promise<Policy> {
    return this.store.write(actor, async (write) => {
      const before = this.stored(id, ifRevision);
      const row = await write.manager.findOneBy(VersionRow, { policyId: id, version });
      if (!row) throw new PdpError('NOT_FOUND', `the policy ${id} has no version ${version}`);
      if (version !== before.version) {
        // The schema may have moved on since that version was saved.
        await this.validSyntax(new Checker(this.cedar), id, row.cedar);
        await savePolicies(write, [unedited(before)], new Map([[id, version]]));
      }
      return readPolicy(write.manager, id);
    });
  }

  private async saveOne(input: PolicyInput, actor: Actor, precondition: () => unknown): Promise<Policy> {
    const checker = await this.checkAhead([input]);
    return this.store.write(actor, async (write) => {
      precondition();
      const plan = await planEdits(this.store.snapshot, checker, [input]);
      await savePlan(write, plan);
      return { ...(await readPolicy(write.manager, input.id)), warnings: plan.warnings };
    });
  }

  private async checkAhead(inputs: PolicyInput[]): Promise<Checker> {
    const checker = new Checker(this.cedar);
    const texts = inputs.flatMap(({ id, cedar }) =>
      cedar === undefined || cedar === this.store.policies.get(id)?.cedar ? [] : cedar,
    );
    await checker.check(this.store.snapshot.vocabulary, texts);
    return checker;
  }

  private async validSyntax(checker: Checker, policyId: string, text: string): Promise<NonNullable<Edit['syntax']>> {
    const { syntax, errors } = (await checker.check(this.store.snapshot.vocabulary, [text]))[0]!;
    if (syntax && errors.length === 0) return syntax;
    throw new PdpError('INVALID_POLICY', ...summarize(errors.map((error) => ({ ...error, policyId }))));
  }

  private stored(id: string, ifRevision: number | undefined): StoredPolicy {
    const policy = this.store.policies.get(id);
    if (!policy) throw noPolicy(id);
    if (ifRevision !== undefined && ifRevision !== policy.revision) throw staleWrite(id, policy.revision, ifRevision);
    return policy;
  }
}

function unedited(before: StoredPolicy): Edit {
  return { id: before.id, before, fields: fieldsOf(before) };
}

function staleWrite(id: string, revision: number, expected: number): PdpError {
  return new PdpError(
    'STALE_WRITE',
    `the policy ${id} was last changed at revision ${revision}, and this write expects ${expected}`,
  );
}

async function refuseIfAnyChanged(write: Write, since: number): Promise<void> {
  const [changed] = await write.manager.query<{ id: string; revision: number }[]>(
    'SELECT id, revision::float8 FROM policies WHERE policies.revision > $1 LIMIT 1',
    [since],
  );
  if (changed) throw staleWrite(changed.id, changed.revision, since);
}

async function savePlan(write: Write, { edits, deleted }: Plan): Promise<void> {
  const texts = edits.flatMap(({ id, fields, syntax }) => (syntax ? { id, cedar: fields.cedar, syntax } : []));
  await savePolicies(write, edits, await insertVersions(write, texts));
  await deletePolicies(write, deleted);
}
