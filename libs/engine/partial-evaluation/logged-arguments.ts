import { PdpError, type Amounts, type JsonObject, type Target } from '#contracts';
import { argumentPath, looseName } from '#tool-schema';
import { InputRecord } from '../calls/input.js';
import { loggedTarget, targetsOf } from '../calls/targets.js';
import { WITHHELD, type RecordValue } from '../language/values.js';
import { readAmount } from '../safeguards/amounts.js';
import type { KeptArguments } from '../safeguards/kept-arguments.js';
import { Tool, type Action } from '../vocabulary/actions.js';
import { WithheldRecord } from './withheld.js';

/** What the log keeps of a call's arguments. */
export interface LoggedArguments {
  /** Their real names, if known: `argKeys` of a tool call whose caller did not send that field. */
  argumentNames?: string[];
  amounts?: Amounts;
  found?: string[];
  kept?: KeptArguments;
}

/** What replay knows of a call's arguments. A value counts only if the log has all of it, as it was sent. */
export class KnownArguments {
  private readonly names: string[] | undefined;
  private readonly values: JsonObject | undefined;
  /** The loose names of the other arguments, since each may stand for a look-alike that has a value. */
  private readonly unknown: Set<string> | undefined;

  constructor(
    private readonly logged: LoggedArguments,
    private readonly action: Action,
  ) {
    const { kept, argumentNames } = logged;
    this.names = kept?.names ?? argumentNames;
    if (!kept || !this.names) return;
    const inexact = new Set([...Object.values(kept.inexactArguments ?? {}).flat(), ...(kept.rereadNames ?? [])]);
    const values = Object.fromEntries(Object.entries(kept.arguments).filter(([name]) => !inexact.has(name)));
    this.values = values;
    this.unknown = new Set([...this.names.filter((name) => !Object.hasOwn(values, name)), ...inexact].map(looseName));
  }

  /** `context.input`. Reading a value that the log doesn't have throws WITHHELD. */
  get input(): RecordValue {
    const { values, unknown } = this;
    return values ? new PartlyWithheldInput(values, this.action, unknown!) : new WithheldRecord(this.names);
  }

  /** The arguments, if the log has them all. `context.found` is worked out from them. */
  get whole(): JsonObject | undefined {
    return this.unknown?.size === 0 ? this.values : undefined;
  }

  /** `context.found`, if the log can tell without the values. */
  get found(): string[] | undefined {
    return this.logged.found ?? (this.names?.length === 0 ? [] : undefined);
  }

  /** What budgets on the arguments `sums` would read. One that the log can't tell is left out. */
  amounts(sums: readonly string[]): Amounts | undefined {
    const { names, action } = this;
    if (sums.length === 0 || !names) return this.logged.amounts;
    const known = sums.flatMap((name): [string, number | null][] => {
      const top = action.schema.stepsOf(name)[0]!;
      if (!names.includes(top)) return [[name, null]];
      return this.knows(top) ? [[name, readAmount(action, this.values!, name)]] : [];
    });
    return { ...Object.fromEntries(known), ...this.logged.amounts };
  }

  /** The logged targets, each truncated one made whole again if all the arguments of its kind are known. */
  wholeTargets(targets: Target[]): Target[] {
    const { action: tool, values } = this;
    if (!values || !(tool instanceof Tool) || this.logged.kept!.hadResource) return targets;
    const whole = new Map<Target, Target>();
    for (const kind of new Set(targets.filter(({ truncated }) => truncated).map((target) => target.kind))) {
      const isOfKind = (each: { kind: string }): boolean => each.kind === kind;
      const names = tool.targets.filter(isOfKind).flatMap((rule) => rule.arguments);
      if (!names.every((name) => this.knows(name) && this.knows(argumentPath(name)[0]!))) continue;
      const [then, now] = [targets.filter(isOfKind), targetsOrNone(tool, values).filter(isOfKind)];
      // The catalog may have changed since.
      const isSame = (target: Target, at: number): boolean =>
        loggedTarget(tool, target, undefined).value === then[at]!.value;
      if (now.length === then.length && now.every(isSame)) then.forEach((target, at) => whole.set(target, now[at]!));
    }
    return targets.map((target) => whole.get(target) ?? target);
  }

  /** Whether the log has the argument's value, or shows that it was not given. */
  private knows(name: string): boolean {
    return this.unknown?.has(looseName(name)) === false;
  }
}

function targetsOrNone(tool: Tool, values: JsonObject): Target[] {
  try {
    return targetsOf(tool, values, undefined);
  } catch (error) {
    if (error instanceof PdpError) return [];
    throw error;
  }
}

class PartlyWithheldInput extends InputRecord {
  constructor(
    values: JsonObject,
    { input, schema }: Action,
    private readonly withheld: ReadonlySet<string>,
  ) {
    super(values, input.attributes, schema);
  }

  /** `get` asks this first. */
  override has(name: string): boolean {
    if (this.withheld.has(looseName(name))) throw WITHHELD;
    return super.has(name);
  }

  override names(): string[] {
    if (this.withheld.size > 0) throw WITHHELD;
    return super.names();
  }
}
