import {
  LIMITS,
  PdpError,
  TYPES,
  type EntityRef,
  type Json,
  type JsonObject,
  type Target,
  type TargetRule,
} from '#contracts';
import { TARGET_FORMS, valuesOf, type Refuse, type TargetForm } from '#targets';
import { argumentPath } from '#tool-schema';
import { sameUid } from '../language/values.js';
import type { Tool } from '../vocabulary/actions.js';
import { argumentReader, invalidTarget, visitNested, withinIdLimit } from './arguments.js';

export function targetUid({ kind, value }: Target): EntityRef {
  return { type: TYPES.target, id: `${kind}:${value}` };
}

function overTargetLimit(name: string): PdpError {
  return invalidTarget(name, `takes the call over the limit of ${LIMITS.targets} targets`, 'TOO_LARGE');
}

/** The lists' items that hold a target, and those in which an argument that needs one gave none. */
interface ListItems {
  filled: Set<Json>;
  empty: Json[];
}

/** Collects the normalized targets of one call. */
class TargetReader {
  readonly targets = new Map<string, Target>();
  readonly namedKinds = new Set<string>();
  /** By kind. */
  private items: Map<string, ListItems> | undefined = undefined;
  private spellings: Set<string> | undefined = undefined;
  /** What each form with a limit of its own has been given. */
  private given: Map<TargetForm, { texts: number; bytes: number }> | undefined = undefined;
  private readonly argument: ReturnType<typeof argumentReader>;

  constructor(
    private readonly tool: Tool,
    args: JsonObject,
  ) {
    this.argument = argumentReader(tool, args);
  }

  read(rule: TargetRule, name: string): void {
    const given = this.argument(name, rule.arguments);
    if (given !== undefined) this.add(rule, name, given, true);
    const isNested = (name.includes('.') || name.endsWith('[]')) && !this.tool.schema.declares(name);
    if (isNested ? this.readNested(rule, name) : given !== undefined) return;
    const { texts, isCertain } = this.tool.defaultsOf(name);
    this.add(rule, name, texts, isCertain);
  }

  /** Whether the call has a target of the kind, and so has each item of a list that could have one. */
  names(kind: string): boolean {
    const items = this.items?.get(kind);
    return this.namedKinds.has(kind) && (!items || items.empty.every((item) => items.filled.has(item)));
  }

  /** Returns whether the argument is given wherever it could be. */
  private readNested(rule: TargetRule, name: string): boolean {
    const [first, ...rest] = argumentPath(name);
    const found: ListItems = (this.items ??= new Map()).get(rule.kind) ?? { filled: new Set(), empty: [] };
    this.items.set(rule.kind, found);
    let isComplete = true;
    let isNeeded: boolean | undefined;
    visitNested(name, this.argument(first!), rest, this.tool.schema.member(first!), (value, items) => {
      if (value === undefined) isComplete = false;
      if (value !== undefined && this.add(rule, name, value, true)) {
        for (let at = items.length - 1; at >= 0 && !found.filled.has(items[at]!); at--) found.filled.add(items[at]!);
      } else if (items.length > 0 && (isNeeded ??= !rule.optional && this.tool.mayHave(name))) {
        found.empty.push(items.at(-1)!);
      }
    });
    return isComplete;
  }

  /** Returns whether the value names a target. An empty list doesn't, nor does an empty string in some forms. */
  private add(rule: TargetRule, name: string, json: Json, isCertain: boolean): boolean {
    let namesOne = false;
    for (const item of Array.isArray(json) ? json : [json]) {
      for (const value of this.parse(rule, name, item)) {
        const target = { kind: rule.kind, value };
        namesOne = true;
        if (isCertain) this.namedKinds.add(rule.kind);
        if (this.targets.set(targetUid(target).id, target).size > LIMITS.targets) throw overTargetLimit(name);
      }
    }
    return namesOne;
  }

  private parse({ normalize, root }: TargetRule, name: string, json: Json): string[] {
    const refuse: Refuse = (problem, code) => {
      throw invalidTarget(name, problem, code);
    };
    if (typeof json !== 'string') return refuse('must be a string or an array of strings');
    const form = normalize && TARGET_FORMS[normalize];
    if (form?.maxBytes) this.count(form, name, json, refuse);
    else withinIdLimit(name, json);
    if (!json.isWellFormed()) refuse('holds a lone surrogate');
    if (!form) return [json];
    if (form.countsSpellings && (this.spellings ??= new Set()).add(json).size > LIMITS.targets) {
      throw overTargetLimit(name);
    }
    const values = valuesOf(form, json, root, refuse);
    if (form.maxBytes && !form.logsNameOnly) for (const value of values) withinIdLimit(name, value);
    return values;
  }

  /** Parsing is on the deciding thread, so a form's limit is for the whole call. */
  private count(form: TargetForm, name: string, text: string, refuse: Refuse): void {
    const given = (this.given ??= new Map()).get(form) ?? { texts: 0, bytes: 0 };
    this.given.set(form, given);
    if (++given.texts > LIMITS.targets) throw overTargetLimit(name);
    given.bytes += Buffer.byteLength(text);
    if (given.bytes > form.maxBytes!) refuse(`is over the limit of ${form.maxBytes} bytes in one call`, 'TOO_LARGE');
  }
}

/**
 * The normalized targets of a call, each once. A required kind that the call doesn't name gets a target whose value is
 * unreadable, so that leaving it out gets round no rule.
 */
export function targetsOf(tool: Tool, args: JsonObject, resource: EntityRef | undefined): Target[] {
  const reader = new TargetReader(tool, args);
  const ownKind = resource?.type === TYPES.target ? /^[^:]*(?=:)/.exec(resource.id)?.[0] : undefined;
  if (ownKind !== undefined) reader.namedKinds.add(ownKind);
  for (const rule of tool.targets) for (const name of rule.arguments) reader.read(rule, name);
  const missing = tool.requiredKinds.filter((kind) => !reader.names(kind));
  return [...reader.targets.values(), ...missing.map((kind) => ({ kind, value: '' }))];
}

/** What the log may keep of a target. One that the request gave as its resource is logged as that anyway. */
export function loggedTarget(tool: Tool, target: Target, resource: EntityRef | undefined): Target {
  const { kind, value } = target;
  const form = tool.formOf(kind);
  if (!form?.logsNameOnly || value === '' || (resource && sameUid(resource, targetUid(target)))) return target;
  return { kind, value: form.describe!(value).name, truncated: true };
}
