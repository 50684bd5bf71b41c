import { beforeAll, describe, expect, it } from 'vitest';
import { TARGET_FORMS, valuesOf, type Refuse } from '#targets';

const { sql } = TARGET_FORMS;
const refuse: Refuse = (problem, code = 'INVALID_TARGET') => {
  throw new Error(`${code}: ${problem}`);
};

function targets(text: string, root?: string): string[] {
  return valuesOf(sql, text, root, refuse).toSorted();
}

beforeAll(() => sql.load!());

/** Each text with its targets. `~` stands for `public.`. */
const CASES: Record<string, [text: string, targets: string][]> = {
  reads: [
    ['SELECT * FROM Salaries', 'select ~salaries'],
    ['TABLE hr.pay', 'select hr.pay'],
    ['select 1', 'select'],
    ['values (1)', 'select'],
    ['SELECT 1; COMMIT; DELETE FROM scratch', 'select, other, delete ~scratch'],
    [
      'select (select 1 from a) from b join c on exists (table d) order by (table e)',
      'select ~a, select ~b, select ~c, select ~d, select ~e',
    ],
    ['select 1 from a union select 1 from only b tablesample system (1)', 'select ~a, select ~b'],
    ["select * from json_table((select j from a), '$' columns (x int)) t", 'select ~a'],
    ["select 'from a' /* from /* b */ c */ from d -- , e\r, f", 'select ~d, select ~f'],
  ],
  'WITH queries': [
    ['with a as (table b) table a', 'select ~b'],
    ['with a as (select 1) table a', 'select'],
    ['with a as (table a) table a', 'select ~a'],
    ['with a as (table b), b as (table a) table b', 'select ~b'],
    ['with recursive a as (table b), b as (select 1 union table b) table a', 'select'],
    ['with a as (select 1) table public.a', 'select ~a'],
    ['select * from (with a as (select 1) table a) x, a', 'select ~a'],
    ['(with a as (select 1) table a) union table a', 'select ~a'],
    ['with a as (select 1) table a; table a', 'select, select ~a'],
    ['with "A" as (select 1) table A', 'select ~a'],
    ['with a as (select 1) delete from a', 'delete ~a'],
    ['with a as (select 1) insert into a table a', 'insert ~a'],
    ['with a as (select 1) select * into a from a', 'ddl ~a'],
    ['with d as (delete from a returning *) table d', 'delete ~a, select ~a'],
  ],
  writes: [
    ['insert into a values (1) on conflict do nothing', 'insert ~a'],
    ['insert into a select x from b', 'insert ~a, select ~b'],
    ['insert into a values (1) returning *', 'insert ~a, select ~a'],
    ['insert into a values (1) on conflict (x) do update set x = 2', 'insert ~a, update ~a, select ~a'],
    ['update a set x = 1', 'update ~a'],
    ['update a set x = 1 where y > 2', 'update ~a, select ~a'],
    ['delete from a using b', 'delete ~a, select ~b'],
    [
      'merge into a using b on true when matched then delete when not matched then insert values (1)',
      'delete ~a, insert ~a, select ~a, select ~b',
    ],
    ['truncate a', 'delete ~a, ddl ~a'],
    ['select * into a from b union table c', 'ddl ~a, select ~b, select ~c'],
  ],
  'row locks': [
    [
      'select * from a, (table b) s where exists (table c) for share',
      'select ~a, update ~a, select ~b, update ~b, select ~c',
    ],
    ['select * from a x join b on true for update of x', 'select ~a, update ~a, select ~b'],
    ['with w as (table a) select * from w for update', 'select ~a'],
  ],
  definitions: [
    ['create table a (like b, x int references c) inherits (d)', 'ddl ~a, select ~b, ddl ~c, ddl ~d'],
    ['create view v as table a', 'ddl ~v, select ~a'],
    ['create table a as execute p', 'ddl ~a, other'],
    ['drop table a, hr.b', 'ddl ~a, ddl hr.b'],
    ['drop trigger t on hr.a', 'ddl hr.a'],
    ["comment on column a.x is 'y'", 'ddl ~a'],
    ['alter table a rename to b', 'ddl ~a, ddl ~b'],
    ['alter table a rename x to y', 'ddl ~a'],
    ['alter table a set schema hr', 'ddl ~a, ddl hr.a'],
    ['alter table a replica identity full', 'ddl ~a'],
    ['create sequence s owned by hr.a.x', 'ddl ~s, ddl hr.a'],
    ['grant select on a to r', 'ddl ~a'],
    ['grant select on all tables in schema hr to r', 'ddl hr.*'],
    ['drop schema hr cascade', 'ddl hr.*'],
    ['create schema s create table a ()', 'ddl s.*, ddl s.a, ddl ~a'],
    ['create trigger t after insert on a execute function f()', 'ddl ~a, call ~f'],
    ['create function f() returns void begin atomic delete from a; end', 'ddl, delete ~a'],
    ["create role r password 'x'", 'ddl'],
  ],
  'other statements': [
    ['explain table a', 'select ~a'],
    ['explain analyze delete from a', 'delete ~a'],
    ['explain execute p(f())', 'other, call ~f'],
    ['prepare p as delete from a', 'other, delete ~a'],
    ['declare c cursor for table a', 'other, select ~a'],
    ['copy a to stdout', 'other ~a, select ~a'],
    ['copy a from stdin', 'other ~a, insert ~a'],
    ["copy (select 1) to program 'x'", 'other'],
    ['lock a', 'other ~a'],
    ['vacuum a', 'other ~a'],
    ['do $$ begin delete from a; end $$', 'other'],
    ['set search_path = hr', 'other'],
    ['alter system set x = 1', 'other'],
  ],
  functions: [
    ['select count(*), pg_catalog.lower(x) from a', 'select ~a'],
    ['select public.lower(x), "LOWER"(x) from a', 'select ~a, call ~lower, call ~"LOWER"'],
    ["select * from dblink('', '') t (x int)", 'select, call ~dblink'],
    ["select query_to_xml('table a', true, true, '')", 'select, call pg_catalog.query_to_xml'],
    ["select set_config('a', 'b', true), nextval('s')", 'select, call pg_catalog.set_config, call pg_catalog.nextval'],
    ['call lower(f())', 'call ~lower, call ~f'],
    ["select ('x'::text).pg_read_file, (1).f", 'select, call pg_catalog.pg_read_file, call ~f'],
    ["select t.ts_stat, t.f, t.x from unnest(array['']) t (x)", 'select, call pg_catalog.ts_stat, call ~f'],
    ["select text.f from cast('' as text)", 'select, call ~f'],
    ['select t.id, t.pg_sleep from f() t', 'select, call ~f, call pg_catalog.pg_sleep'],
  ],
  names: [
    ['table db.hr.pay', 'select hr.pay'],
    ['table "hr.pay"', 'select ~"hr.pay"'],
    ['table U&"s\\0061laries"', 'select ~salaries'],
    [`table ${'a'.repeat(70)}`, `select ~${'a'.repeat(63)}`],
    [`table ${'é'.repeat(40)}`, `select ~"${'é'.repeat(31)}"`],
    ['table pg_authid', 'select pg_catalog.pg_authid'],
    ['table pg_mine', 'select pg_catalog.pg_mine, select ~pg_mine'],
  ],
  'backslashes with one meaning': [
    ["select E'it\\'s', '\\d+', '\\\\' from a", 'select ~a'],
    ["select * from a where x like 'a\\_%' escape '\\'", 'select ~a'],
    ["select replace(x, '\\', '/') from a", 'select ~a'],
  ],
};

describe.each(Object.entries(CASES))('%s', (_, cases) => {
  it.each(cases)('%s', (text, expected) => {
    expect(targets(text)).toEqual(expected.replaceAll('~', 'public.').split(', ').toSorted());
  });
});

it('puts a name with no schema in the root', () => {
  expect(targets('select f() from a, public.b', 'App')).toEqual(['call "App".f', 'select "App".a', 'select public.b']);
});

it.each([
  ['table salaries', { operation: 'select', name: 'salaries', within: ['public.salaries', 'public'] }],
  ['table "a.b"."C ""d"""', { operation: 'select', name: 'C "d"', within: ['"a.b"."C ""d"""', '"a.b"'] }],
  ['table "*"', { operation: 'select', name: '*', within: ['public."*"', 'public'] }],
  ['drop schema hr', { operation: 'ddl', name: '', within: ['hr'] }],
  ['commit', { operation: 'other', name: '' }],
])('describes the target of %s', (text, facts) => {
  expect(targets(text).map((value) => sql.describe!(value))).toEqual([facts]);
});

it.each(['', 'select a', 'read a.b', 'select "a.b'])('gives no facts for the made-up value %j', (value) => {
  expect(sql.describe!(value)).toEqual({ name: '' });
});

it.each([
  ["select 'private' 'words'", /^INVALID_TARGET: is not valid PostgreSQL at character 18$/],
  ['select * from `a`', /not valid PostgreSQL/],
  ['', /holds no SQL statement/],
  ['; -- nothing', /holds no SQL statement/],
  ['select 1\0; delete from a', /NUL/],
  ['table U&"a\\000Ab"', /control character/],
  ["select '\\', '; delete from a; --'", /backslash before a quote/],
  ["select '\\', '; delete from a; commit; select 1 --'\n, x'\\'", /backslash before a quote/],
])('refuses %j', (text, message) => {
  expect(() => targets(text)).toThrow(message);
});

it.each([
  ['a long sum', `select 1${'+1'.repeat(600)}`],
  ['a sum too long for the parser', `select 1${'+1'.repeat(30_000)}`],
  ['brackets', `select ${'('.repeat(30_000)}`],
  ['subqueries', `select ${'(select '.repeat(3000)}1${')'.repeat(3000)}`],
  ['unions', `select 1${' union select 1'.repeat(4000)}`],
  ['signs', `select 1${'+-'.repeat(30_000)}1`],
  ['comments', `select 1${'/*'.repeat(30_000)}`],
])('refuses %s past the limit, and reads the next text', (_, text) => {
  expect(() => targets(text)).toThrow(/^TOO_LARGE/);
  expect(targets('table a')).toEqual(['select public.a']);
});

const EVERYDAY = String.raw`
SELECT * FROM users LIMIT 10;
select count(*) from orders where status = 'paid'
select distinct on (user_id) * from orders order by user_id, created_at desc
select u.name, sum(o.total) from users u left join orders o on o.user_id = u.id group by 1 having sum(o.total) > 5
select date_trunc('month', created_at), round(avg(total)::numeric, 2) from orders group by 1
select extract(year from created_at), date_part('dow', now()) from orders
select * from orders where created_at > now() - interval '7 days'
select created_at at time zone 'UTC', current_date, current_timestamp, localtime from orders
select to_char(created_at, 'YYYY-MM'), to_date('2020', 'YYYY'), age(created_at), date(created_at) from orders
select (starts, ends) overlaps (now(), now()) from bookings
select coalesce(nick, name), nullif(a, 0), greatest(a, b), least(a, b) from users
select case when total > 5 then 'big' else 'small' end from orders
select trim(name), trim(leading '0' from code), upper(name), initcap(name), length(name) from users
select substring(name from 1 for 3), position('@' in email), overlay(name placing 'x' from 1) from users
select split_part(email, '@', 2), left(name, 1) || right(name, 1), concat_ws(' ', a, b) from users
select * from users where name ilike '%o''brien%' or name similar to '(a|b)%'
select * from users where code like 'a!_%' escape '!'
select regexp_replace(phone, '\D', '', 'g') from users where email ~* '^\w+@example\.com$'
select format('%s: %s', id, name), lpad(id::text, 5, '0'), md5(email) from users
select string_agg(name, ', ' order by name), array_agg(distinct id) from users
select count(*) filter (where paid), bool_or(paid), min(total), max(total) from orders
select percentile_cont(0.5) within group (order by total), mode() within group (order by total) from orders
select row_number() over w, rank() over w, lag(total) over w from orders window w as (order by id)
select sum(total) over (order by id rows between 6 preceding and current row), ntile(4) over () from orders
select region, grouping(region), stddev(total) from orders group by rollup (region)
select abs(a), ceil(a), floor(a), power(a, 2), sqrt(a), mod(a, 2), ln(a) from numbers
select * from users order by random() limit 1
select * from users order by name collate "C" nulls last offset 5 fetch first 5 rows only
select * from users where id = any($1) and name = $2
select * from users u where not exists (select 1 from orders where user_id = u.id)
select id from users except select user_id from orders
with recent as (select * from orders where id > 5) select count(*) from recent
with recursive tree as (select id from nodes union all select n.id from nodes n join tree t on n.up = t.id) table tree
select * from users u, lateral (select * from orders where user_id = u.id limit 1) o
select d::date from generate_series('2024-01-01'::date, '2024-02-01', '1 day') d
select g.day, count(o.id) from generate_series(1, 7) g (day) left join orders o on o.day = g.day group by g.day
select t.tag, p.id from posts p, unnest(p.tags) as t (tag)
select t.x, t.n from unnest(array[1, 2]) with ordinality t (x, n)
select tags[1], cardinality(tags), array_length(tags, 1), array_to_string(tags, ',') from posts
select (string_to_array(path, '/'))[2] from files
select data->>'name', data#>'{a,b}' from events where data @> '{"a": 1}' and data ? 'b'
select e.key, e.value from events, jsonb_each_text(data) e
select item.value->>'sku' from orders, jsonb_array_elements(items) item
select r.a from events, jsonb_to_recordset(data) r (a int)
select json_agg(row_to_json(u)), jsonb_build_object('n', count(*)) from users u
select jsonb_path_query(data, '$.a[*]'), json_value(data, '$.b'), jsonb_typeof(data) from events
select ts_rank(body, q) from posts, plainto_tsquery('cat') q where to_tsvector(title) @@ q
select cast(total as int), '1'::numeric(5, 2), timestamp '2024-01-01' from orders
select "firstName" from "User" where "User"."isActive" is true
select 'Zoë 🙂' as "größe" -- a note
select version(), current_database(), current_user, current_schema
select table_name from information_schema.tables where table_schema = 'public'
select relname, pg_size_pretty(pg_total_relation_size(oid)) from pg_class
select a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod) from pg_attribute a where attrelid = 'a'::regclass
select pg_get_constraintdef(oid), obj_description(oid) from pg_constraint
explain (analyze, format json) select * from users
insert into users (id, name) values (gen_random_uuid(), 'A'), (default, $$B's$$) returning id
insert into counts values (1, 1) on conflict (id) do update set n = counts.n + excluded.n
insert into notes values ('${'-'.repeat(300)}')
update users set data = jsonb_set(data, '{a}', '1'), updated_at = now() where id = 1
delete from sessions where expires_at < now()
begin; update accounts set balance = balance - 1 where id = 1; commit;
select * from jobs for update skip locked limit 1
create table if not exists notes (id serial primary key, body text not null check (length(body) > 0), at timestamptz default now())
create unique index concurrently on users (lower(email))
alter table users add column age int
show search_path
`;

it.each(EVERYDAY.trim().split('\n'))('finds no call in %s', (text) => {
  const operations = targets(text).map((value) => sql.describe!(value).operation);
  expect(operations).not.toContain('call');
  expect(operations).not.toContain(undefined);
});
