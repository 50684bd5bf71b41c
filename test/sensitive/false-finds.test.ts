import { readFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SENSITIVE_KINDS, redactText } from '#sensitive';
import { ROOT } from '#support/processes';

const DATA = process.env.PDP_CONFORMANCE_DATA;
/** The addresses in examples are true finds. */
const EXAMPLE_ADDRESS = /[\w.+-]+@(?:[\w.-]*example\.(?:com|org)|[xy]\.org|b\.cd|other\.test)\b/g;

function textsIn(path) {
  const files = statSync(path).isDirectory()
    ? readdirSync(path, { recursive: true }).map((name) => join(path, name))
    : [path];
  return files.flatMap((file) => (statSync(file).isFile() && !file.endsWith('.png') ? readFileSync(file, 'utf8') : []));
}

function linesWithFinds(texts) {
  return texts.flatMap((text) => {
    const plain = text.replaceAll('[redacted:', '[').replace(EXAMPLE_ADDRESS, '');
    return redactText(plain, SENSITIVE_KINDS).match(/.{0,60}\[redacted:.{0,60}/g) ?? [];
  });
}

test("the project's source, docs and lock file have under one find in a megabyte", () => {
  const paths = [
    'apps',
    'libs',
    'migrations',
    'scripts',
    'docs',
    'README.md',
    'docker-compose.yml',
    'package-lock.json',
  ];
  const texts = paths.flatMap((path) => textsIn(join(ROOT, path)));
  const megabytes = texts.join('').length / 1e6;
  const finds = linesWithFinds(texts);
  expect(megabytes).toBeGreaterThan(1);
  expect(finds.length, finds.join('\n')).toBeLessThan(megabytes);
});

test.skipIf(!DATA)("real servers' tool lists and configurations have none", () => {
  const texts = textsIn(join(DATA, 'real'));
  expect(texts.length).toBeGreaterThan(1);
  expect(linesWithFinds(texts)).toEqual([]);
});
