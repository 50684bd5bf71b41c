import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const FILE = join(process.env.PDP_CONFORMANCE_DATA ?? '', 'ocsf/schema.json');
export const schema = process.env.PDP_CONFORMANCE_DATA && existsSync(FILE) && JSON.parse(readFileSync(FILE, 'utf8'));
if (!schema) console.warn('Skipping the OCSF check: PDP_CONFORMANCE_DATA has no ocsf/schema.json.');

const OTHER = 99;
const SCALARS = {
  string_t: (value) => typeof value === 'string',
  boolean_t: (value) => typeof value === 'boolean',
  integer_t: Number.isInteger,
  long_t: Number.isInteger,
  timestamp_t: Number.isInteger,
  json_t: () => true,
  object: (value) => typeof value === 'object' && value !== null,
};

/** What is wrong with an event, by the schema. */
export function ocsfProblems(event): string[] {
  const parts = [
    schema.classes[event.class_uid],
    ...(event.metadata.profiles ?? []).map((name) => schema.profiles[name]),
  ];
  const problems = [
    ...objectProblems(event, { attributes: Object.assign({}, ...parts.map((part) => part.attributes)) }),
  ];
  if (event.type_uid !== event.class_uid * 100 + event.activity_id) problems.push('type_uid is wrong');
  if (event.metadata.version !== schema.version) problems.push('the version is wrong');
  return problems;
}

function* objectProblems(object, { attributes, constraints }) {
  for (const name in attributes) if (attributes[name].requirement && !(name in object)) yield `${name} is missing`;
  if (constraints?.at_least_one.every((name) => !(name in object))) yield `none of ${constraints.at_least_one}`;
  for (const [name, value] of Object.entries(object)) {
    const attribute = attributes[name];
    if (!attribute || Array.isArray(value) !== Boolean(attribute.is_array)) {
      yield `${name} is unknown, or of the wrong shape`;
      continue;
    }
    for (const item of [value].flat()) {
      if (!SCALARS[attribute.type]) yield* objectProblems(item, schema.objects[attribute.type]);
      else if (!SCALARS[attribute.type](item)) yield `${name} is no ${attribute.type}`;
    }
    if (!attribute.enum) continue;
    const [caption, sibling] = [attribute.enum[value], object[attribute.sibling]];
    if (!caption || (value === OTHER ? !sibling : (sibling ?? caption) !== caption))
      yield `${name} doesn't fit its enum`;
  }
}
