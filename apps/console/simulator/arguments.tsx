import type { ReactNode } from 'react';
import type { Json, JsonObject } from '#client';
import type { Tool } from '../data/queries';
import { TextArea, type Binding } from '../ui/fields';
import { jsonText, parseObject, propertiesOf } from './call-form';

const BLANKS: Record<string, Json> = { integer: 0, number: 0, boolean: false, array: [], object: {} };

function parsed(text: string): JsonObject | undefined {
  try {
    return parseObject('', text) ?? {};
  } catch {
    return undefined;
  }
}

/** The arguments as JSON, with a button to add each one that the tool's schema declares. */
export function Arguments({ tool, value, onChange }: Binding & { tool: Tool | undefined }): ReactNode {
  const current = parsed(value);
  const required = tool?.inputSchema?.required;
  const missing = Object.entries(propertiesOf(tool)).filter(([name]) => current && !Object.hasOwn(current, name));
  return (
    <div className="section">
      <TextArea label="Arguments" className="mono" rows={4} placeholder="{ }" value={value} onChange={onChange} />
      {missing.length > 0 && (
        <div className="row">
          {missing.slice(0, 30).map(([name, schema]) => {
            const blank = typeof schema?.type === 'string' ? (BLANKS[schema.type] ?? '') : '';
            return (
              <button
                key={name}
                type="button"
                className="small"
                aria-label={`Add ${name}`}
                onClick={() => onChange(jsonText({ ...current, [name]: blank }))}
              >
                + <code>{name}</code> {Array.isArray(required) && required.includes(name) && <small>required</small>}
              </button>
            );
          })}
        </div>
      )}
    </div>
  );
}
