import type {
  Amounts,
  EntityRef,
  McpContext,
  Obligation,
  Policy,
  PolicyResult,
  Safeguard,
  ShadowOutcome,
  Target,
  Verdict,
} from '#contracts';

/** The members to keep of a value, by their loose names. `true` is the whole value. */
export type ArgumentSelection = true | Map<string, ArgumentSelection>;

/** What the decision table needs to know of a policy. */
export interface Rule extends Pick<
  Policy,
  'id' | 'version' | 'effect' | 'priority' | 'enforcementMode' | 'percentage'
> {
  obligations: Obligation[];
  /** A forbid's `@message`. */
  message?: string;
  /** Present on a forbid that lets a call go on if its `@unless_…` conditions are met. */
  safeguard?: Safeguard;
}

/** The result of one ACTIVE policy whose scope matched. `HELD` means that its conditions are true, and `UNKNOWN` that it read withheld data. */
export interface PolicyFinding {
  rule: Rule;
  /** Whether the policy is enforced for this principal, and not only in shadow. */
  governs: boolean;
  result: PolicyResult | 'UNKNOWN';
}

/** What the decision table needs to know of a call. */
export interface Admission {
  refusal: 'AGENT_REFUSED' | 'PERSON_REFUSED' | 'UNKNOWN_TOOL' | 'ARGUMENTS_REQUIRED' | 'CATALOG_HELD' | undefined;
  /** A person is calling a tool, and not one of a closed catalog. */
  allowedByDefault: boolean;
  /** The caller has said that it can't apply obligations. */
  refusesObligations?: boolean;
  /** The call was allowed before and is going on, so it needs no room in a limit and no approval. */
  alreadyCounted?: boolean;
  /** Read for each budget that holds. A budget refuses an amount that is null. */
  amounts?: Amounts;
}

/** A request with everything derived from the catalog and the directory. */
export interface ResolvedCall extends Admission {
  principal: EntityRef;
  /** The agent that the kill switch was applied to, whatever `mcp` says. */
  agentId?: string;
  /** `MCP_TOOL`, `USER_MANAGEMENT` or a Cedar action type. */
  actionType: string;
  action: string;
  /** The first target, when there are several. */
  resource: EntityRef;
  targets: Target[] | undefined;
  /** What the log keeps in place of `targets` and the resource's id, since a command's words can hold secrets. */
  logged?: { targets: Target[]; resourceId: string };
  mcp: McpContext;
  /** What the enforced `@unless_logged` safeguards that hold ask for. */
  argumentsToLog?: ArgumentSelection;
  /** `context.found`, if a policy read it. */
  found?: string[];
  /** `context.remembered`, if it was given. */
  remembered?: string[];
}

export interface DecisionResult extends Verdict {
  shadow: ShadowOutcome | undefined;
  call: ResolvedCall;
  /** A list for `call.resource`, then one for each other target; each is ordered by priority, then id. */
  findings: PolicyFinding[][];
  /** A policy read `context.remembered`. If that wasn't given, decide again with it. */
  readsRemembered: boolean;
}
