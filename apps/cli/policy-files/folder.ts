import { readdir, realpath, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { PolicyStatement } from '#cedar';
import { cutStatements, placeInFile } from '#cedar-text';
import { POLICY_ID, PdpError, type Diagnostic } from '#contracts';
import { cannotRead, readBytes, readText } from '../files.js';
import { badInput } from '../terminal/failure.js';
import { count, type FileDiagnostic } from '../terminal/output.js';
import { plainAnnotations } from './statement-text.js';

export interface FilePolicy extends PolicyStatement {
  id: string;
  file: string;
}

export const POLICY_FILE = /\.cedar$/i;

export const isFolder = async (path: string): Promise<boolean> =>
  (await stat(path).catch(cannotRead(path))).isDirectory();

/** Each named file, and the matching files at any depth of each named folder. Hidden ones are left out. */
export async function findFiles(paths: string[], pattern: RegExp): Promise<string[]> {
  const files: string[] = [];
  const visited = new Set<string>();
  const visit = async (path: string, named: boolean): Promise<void> => {
    const folder = await isFolder(path);
    if (!folder && !named && !pattern.test(path)) return;
    const real = await realpath(path);
    if (visited.has(real)) return;
    visited.add(real);
    if (!folder) return void files.push(path);
    for (const name of (await readdir(path).catch(cannotRead(path))).sort()) {
      if (!name.startsWith('.') && name !== 'node_modules') await visit(join(path, name), false);
    }
  };
  for (const path of paths) await visit(path, true);
  return files;
}

export async function findPolicyFiles(paths: string[]): Promise<string[]> {
  const files = await findFiles(paths, POLICY_FILE);
  if (files.length === 0) throw badInput(`there are no .cedar files in ${paths.join(', ')}`);
  return files;
}

/** Rewrites a file with the line ends that it has. */
export async function rewrite(file: string, text: string): Promise<void> {
  await writeFile(file, (await readBytes(file)).includes('\r\n') ? text.replaceAll('\n', '\r\n') : text);
}

/** For `.catch()` on Cedar's work on one file: adds what it found to `errors`, so that other files are read too. */
export function noteErrors(file: string, errors: FileDiagnostic[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof PdpError) || error.status !== 422) throw error;
    for (const each of error.errors ?? [{ message: error.message }]) errors.push({ ...each, file });
  };
}

/** Every statement with a usable `@id`, and what is wrong with the others. */
export async function parsePolicyFiles(files: string[]): Promise<{ policies: FilePolicy[]; errors: FileDiagnostic[] }> {
  const byId = new Map<string, FilePolicy>();
  const errors: FileDiagnostic[] = [];
  for (const file of files) {
    const statements = await statementsIn(await readText(file)).catch(noteErrors(file, errors));
    for (const statement of statements ?? []) {
      const problem = problemOf(statement, byId);
      if (problem) errors.push({ file, line: statement.line, column: statement.column, ...problem });
      else byId.set(statement.id!, { ...statement, id: statement.id!, file });
    }
  }
  return { policies: [...byId.values()], errors };
}

/**
 * Starting Cedar takes longer than all the rest of a diff, so it is asked only about a file that isn't plain.
 * Whatever is stored or tested is validated later in any case.
 */
async function statementsIn(text: string): Promise<PolicyStatement[]> {
  const statements = cutStatements(text).map((piece) => {
    const annotations = plainAnnotations(piece.cedar);
    return annotations && { ...piece, annotations, id: annotations.id };
  });
  if (statements.every((statement) => statement !== undefined)) return statements;
  const [{ splitPolicies }, { cedar }] = await Promise.all([import('#cedar'), import('./cedar.js')]);
  return splitPolicies(cedar, text);
}

function problemOf({ id }: PolicyStatement, earlier: Map<string, FilePolicy>): Diagnostic | undefined {
  if (!id) return { message: 'this statement has no @id', help: 'put a line such as @id("my-rule") above it' };
  if (!POLICY_ID.test(id)) {
    const help = 'use up to 128 letters, digits and _ . : @ -, starting with a letter or digit';
    return { message: `"${id}" can't be a policy id`, help };
  }
  const first = earlier.get(id);
  return first && { message: `the id "${id}" is also used at ${first.file}:${first.line}` };
}

export function refuseErrors(errors: FileDiagnostic[]): void {
  if (errors.length > 0)
    throw new PdpError('INVALID_POLICY', `the policy files have ${count(errors.length, 'error')}`, errors);
}

export async function readPolicies(files: string[]): Promise<FilePolicy[]> {
  const { policies, errors } = await parsePolicyFiles(files);
  refuseErrors(errors);
  return policies;
}

export function locateInFile(policy: FilePolicy, diagnostic: Diagnostic): FileDiagnostic {
  return { ...placeInFile(diagnostic, policy), file: policy.file, policyId: policy.id };
}

/** Moves the service's findings about these policies to their places in the files. */
export function locateAllInFiles(policies: FilePolicy[], diagnostics: Diagnostic[] = []): FileDiagnostic[] {
  const byId = new Map(policies.map((policy) => [policy.id, policy]));
  return diagnostics.map((each) => (byId.has(each.policyId!) ? locateInFile(byId.get(each.policyId!)!, each) : each));
}

/** For `.catch()` on a request that carried these policies. */
export function inPolicyFiles(policies: FilePolicy[]): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof PdpError) || error.code !== 'INVALID_POLICY' || !error.errors?.length) throw error;
    const errors = locateAllInFiles(policies, error.errors);
    throw new PdpError(error.code, 'the service refused the policies; nothing was changed', errors);
  };
}
