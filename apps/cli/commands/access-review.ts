import { type Command } from 'commander';
import {
  AuthzenClient,
  DEFAULT_CATALOG,
  MCP_BINDING,
  PdpError,
  SEARCH_LIMITS,
  TYPES,
  describeSafeguard,
  type AuthzenRequest,
  type AuthzenResult,
  type CatalogTool,
  type EntityRef,
  type JsonObject,
  type PdpClient,
} from '#client';
import { defineWithJson, jsonObject } from '../options.js';
import {
  clientOptions,
  connect,
  entityType,
  findRef,
  ifMissing,
  lookupIn,
  parseRef,
  resolvePerson,
  shortRef,
} from '../service.js';
import { badInput } from '../terminal/failure.js';
import { count, paragraphs, show, table, type JsonOption } from '../terminal/output.js';

interface ReviewOptions extends JsonOption {
  on?: string;
  type?: string;
  args?: JsonObject;
  context?: JsonObject;
  client?: string;
}

const page = { limit: SEARCH_LIMITS.largestPage };

export function addAccessReviewCommands(program: Command): void {
  withCallOptions(
    defineWithJson(program, 'who-can <action>', 'list the people and agents that may call a tool or take an action', [
      'who-can get_user --on jane.doe',
      'who-can search_audit_events --type person',
      `who-can files/read_file --args '{"path":"/srv/docs/payroll.csv"}'`,
    ]),
  )
    .option('--type <type>', 'the type to list: person, agent or an entity type (default: people and agents)')
    .action(whoCan);

  withCallOptions(
    defineWithJson(program, 'what-can <principal>', 'list the tools that a person or agent may call', [
      'what-can report-bot',
      'what-can report-bot --on jane.doe',
      'what-can report-bot --action get_user --type person',
    ]),
  )
    .option('--action <name>', 'list the entities on which it may take this action')
    .option('--type <type>', "with --action, the entities' type (default: the tool's target)")
    .action(whatCan);
}

function withCallOptions(command: Command): Command {
  return command
    .option('--on <entity>', 'the resource: an id, person:ID, role:ID or Type::"id"')
    .option('--args <json>', "the call's arguments, as a JSON object", jsonObject)
    .option('--context <json>', 'the context fields that your schema declares, as a JSON object', jsonObject)
    .option('--client <id>', 'the OAuth client that the call comes through');
}

async function whoCan(name: string, options: ReviewOptions): Promise<void> {
  const client = connect();
  const tool = await findTool(client, name);
  if (!tool && options.on === undefined) {
    throw new PdpError('NOT_FOUND', `no catalog has the tool "${name}"; any other action needs --on`);
  }
  const call: Pick<AuthzenRequest, 'action' | 'resource'> =
    options.on === undefined
      ? { action: { name: MCP_BINDING.action }, resource: { type: MCP_BINDING.resourceType, id: name } }
      : { action: { name }, resource: await findResource(client, options.on, tool) };
  call.action.properties = options.args;
  const found: AuthzenResult<'subject'>[][] = [];
  for (const type of options.type ? [entityType(options.type)] : [TYPES.human, TYPES.agent]) {
    found.push(await authzen().searchAll('subject', { ...call, subject: { type }, context: contextOf(options), page }));
  }
  report(options, found.flat(), 'PRINCIPAL', shortRef);
}

async function whatCan(principal: string, options: ReviewOptions & { action?: string }): Promise<void> {
  const { on, action, args: properties } = options;
  if (on !== undefined && (action !== undefined || properties))
    throw badInput('--on goes with neither --action nor --args');
  if (options.type && action === undefined) throw badInput('--type needs --action');
  const client = connect();
  const search = { subject: await findStored(client, principal), context: contextOf(options), page };
  if (on !== undefined) {
    const resource = await findStored(client, on);
    const actions = await authzen().searchAll('action', { ...search, resource });
    return report(options, actions, 'ACTION', ({ name }) => name);
  }
  const type =
    action === undefined ? MCP_BINDING.resourceType : (options.type ?? targetOf(await findTool(client, action)));
  if (!type) throw badInput(`${action} is not a tool with one type of target: add --type`);
  const call = { action: { name: action ?? MCP_BINDING.action, properties }, resource: { type: entityType(type) } };
  const found = await authzen().searchAll('resource', { ...search, ...call });
  if (action === undefined) report(options, found, 'TOOL', ({ id }) => id);
  else report(options, found, 'RESOURCE', shortRef);
}

const authzen = (): AuthzenClient => new AuthzenClient(clientOptions({ noTimeLimit: true }));

/** A review lists what a gate would allow, so it declares support for obligations as a gate does. */
function contextOf({ context, client }: ReviewOptions): JsonObject {
  return { ...context, ...(client && { agent: client }), supported_obligations: ['custom'] };
}

async function findTool(client: PdpClient, actionId: string): Promise<CatalogTool | undefined> {
  const [, prefix, rest] = /^([^/]+)\/(.+)$/s.exec(actionId) ?? [];
  const other = prefix ? await client.getCatalog(prefix).catch(ifMissing) : undefined;
  const catalog = other ?? (await client.getCatalog(DEFAULT_CATALOG).catch(ifMissing));
  return catalog?.tools.find(({ name }) => name === (other ? rest : actionId));
}

/** The short name of the type that a tool acts on. */
function targetOf(tool: CatalogTool | undefined): string | undefined {
  const target = tool?.target?.toLowerCase();
  return target === 'human' ? 'person' : target;
}

async function findResource(client: PdpClient, text: string, tool: CatalogTool | undefined): Promise<EntityRef> {
  if (tool && !tool.targetArgument) throw badInput(`${tool.name} acts on no entity: leave --on out, or use --args`);
  const target = targetOf(tool);
  if (!target || parseRef(text)) return findStored(client, text);
  const id = target === 'person' ? (await resolvePerson(text, lookupIn(client))).id : text;
  return findStored(client, `${target}:${id}`);
}

/** A search on an unknown entity is empty, and a review must not take a misspelt id for "nobody". */
async function findStored(client: PdpClient, text: string): Promise<EntityRef> {
  const ref = await findRef(client, text);
  await client.getEntity(ref);
  return ref;
}

function report<Result extends Pick<AuthzenResult, 'obligations' | 'needs'>>(
  options: JsonOption,
  results: Result[],
  heading: string,
  nameOf: (result: Result) => string,
): void {
  const obligationsOf = ({ obligations = [] }: Result): string =>
    obligations
      .map(({ properties: { type, params } }) => [type, params.fields ?? params.kinds].filter(Boolean).join(' '))
      .join('; ');
  const needsOf = ({ needs = [] }: Result): string => needs.flatMap(describeSafeguard).join('; ');
  show(options, results, () =>
    paragraphs(
      table(results, {
        [heading]: nameOf,
        OBLIGATIONS: obligationsOf,
        ...(results.some(needsOf) && { NEEDS: needsOf }),
      }),
      results.length > 0 && count(results.length, heading.toLowerCase()),
    ),
  );
}
