import type { Catalog } from '#contracts';
import type { Fields } from '#mcp';
import type { Operation } from '../authorization/operation.js';
import { invalidParams } from '../messages/errors.js';
import { fieldsOf, listOf, type Answer } from '../messages/json-rpc.js';
import { CATALOG_LISTS } from '../messages/methods.js';

type Forward = () => Promise<Answer | undefined>;

/** Answers a permitted request with the catalog's text wherever the server would describe itself. */
export function answerListsFromCatalog(
  catalog: Catalog | undefined,
  { method, params }: Operation,
  forward: Forward,
): Promise<Answer | undefined> {
  const list = CATALOG_LISTS.get(method);
  if (list) return Promise.resolve({ result: { [list]: listOf(catalog?.mcp?.[list]) } });
  return method === 'prompts/get' ? getPrompt(catalog, params, forward) : forward();
}

async function getPrompt(catalog: Catalog | undefined, params: Fields, forward: Forward): Promise<Answer | undefined> {
  const prompts = catalog?.mcp?.prompts;
  const prompt = listOf(prompts).find((each) => fieldsOf(each).name === params.name) as Fields | undefined;
  // A catalog with no list of prompts leaves it to the server to say which exist.
  if (prompts && !prompt) return { error: invalidParams('No prompt of this name has been imported').rpcError };
  const answer = await forward();
  return answer?.result ? { result: { messages: answer.result.messages, description: prompt?.description } } : answer;
}
