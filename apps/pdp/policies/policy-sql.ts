/** Each policy with its current version. */
export const POLICY_SOURCE = 'policies p JOIN policy_versions v ON (v.policy_id, v.version) = (p.id, p.version)';

/** The columns of a `StoredPolicy`. */
export const POLICY_FIELDS = `p.id, p.name, p.description, v.cedar, p.status, p.enforcement_mode AS "enforcementMode",
  p.percentage, p.priority, p.version, p.revision::float8, p.active_since::float8 AS "activeSince"`;
