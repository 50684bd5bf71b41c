import { z } from 'zod';

// What OCSF 1.7.0 asks of the two classes that are written. It lists only the attributes that are used, so a new one
// fails here until someone has looked it up.
const text = z.string().optional();
const OTHER = 99;

const atLeastOne = (shape, ...names) =>
  z.strictObject(shape).refine((object) => names.some((name) => name in object), `needs one of ${names.join(', ')}`);
const named = (shape) => atLeastOne({ name: text, uid: text, ...shape }, 'name', 'uid');

/** An enum's id has a sibling with its caption. For "Other", the sibling holds the producer's own word. */
const captioned = (id, sibling, captions) =>
  z.refine((object) => {
    if (!(id in object)) return true;
    if (object[id] === OTHER) return Boolean(object[sibling]);
    return object[id] in captions && (object[sibling] ?? captions[object[id]]) === captions[object[id]];
  }, `${id} doesn't fit its enum`);

const typed = { type: text, type_id: z.int().optional() };
const user = named(typed).check(captioned('type_id', 'type', { 1: 'User', 2: 'Admin', 3: 'System' }));
const actor = atLeastOne({ user: user.optional(), app_uid: text, app_name: text }, 'user');
const entity = named({ ...typed, data: z.json().optional() }).check(captioned('type_id', 'type', {}));

function eventOf([classUid, className], [categoryUid, categoryName], shape) {
  const metadata = z.strictObject({
    version: z.literal('1.7.0'),
    product: named({ vendor_name: text, version: text }),
    profiles: z.array(z.string()).optional(),
    uid: text,
    correlation_uid: text,
    log_name: text,
  });
  return z
    .strictObject({
      class_uid: z.literal(classUid),
      class_name: z.literal(className).optional(),
      category_uid: z.literal(categoryUid),
      category_name: z.literal(categoryName).optional(),
      activity_id: z.int(),
      activity_name: text,
      type_uid: z.int(),
      type_name: text,
      severity_id: z.int(),
      severity: text,
      status_id: z.int().optional(),
      status: text,
      status_code: text,
      status_detail: text,
      time: z.int(),
      duration: z.int().optional(),
      message: text,
      metadata,
      unmapped: z.looseObject({}).optional(),
      ...shape,
    })
    .refine((event) => event.type_uid === classUid * 100 + event.activity_id, 'type_uid is wrong')
    .check(captioned('activity_id', 'activity_name', { 1: 'Create', 2: 'Read', 3: 'Update', 4: 'Delete' }))
    .check(captioned('severity_id', 'severity', { 1: 'Informational', 2: 'Low', 3: 'Medium' }))
    .check(captioned('status_id', 'status', { 0: 'Unknown', 1: 'Success', 2: 'Failure' }));
}

const apiActivity = eventOf([6003, 'API Activity'], [6, 'Application Activity'], {
  actor,
  api: z.strictObject({ operation: z.string() }),
  src_endpoint: z.strictObject({ svc_name: z.string() }),
  resources: z.array(named({ type: text })).optional(),
  // These come with the profile.
  action_id: z.int().optional(),
  action: text,
  disposition_id: z.int().optional(),
  disposition: text,
  policy: named({ version: text }).optional(),
})
  .refine(({ metadata }) => metadata.profiles?.includes('security_control'), 'needs the profile security_control')
  .check(captioned('action_id', 'action', { 1: 'Allowed', 2: 'Denied', 3: 'Observed' }))
  .check(captioned('disposition_id', 'disposition', { 1: 'Allowed', 2: 'Blocked', 16: 'No Action', 17: 'Logged' }));

const entityManagement = eventOf([3004, 'Entity Management'], [3, 'Identity & Access Management'], {
  actor: actor.optional(),
  entity,
  entity_result: entity.optional(),
});

export const ocsfEvent = z.discriminatedUnion('class_uid', [apiActivity, entityManagement]);
