import { describe, expect, test } from 'vitest';
import { parseJson } from '#json';
import { SENSITIVE_KINDS, kindsIn, redactJson, redactText } from '#sensitive';
import { SensitiveValues } from '#support/sensitive-values';

const values = new SensitiveValues(1);
const redact = (text) => redactText(text, SENSITIVE_KINDS);
const SECRET = '[redacted:secret]';
const [card, iban, ssn, password] = [values.card(), values.iban(), values.ssn(), values.password()];
const token = values.tokens()[2];
const random = `${values.characters(28)}a1b2`;
const inFours = (text, gap) => text.match(/.{1,4}/g).join(gap);
const lines = (text) => text.trim().split(/\n */);

describe('secrets', () => {
  test.each(values.tokens())('token %#', (each) => expect(redact(`Use (${each}).`)).toBe(`Use (${SECRET}).`));

  // § stands for the value.
  test.each([
    ...lines(String.raw`
      DB_PASSWORD=§
      export DB_PASSWORD="§"
      PGPASSWORD='§' psql -h db
      docker run -e MYSQL_PWD=§ -e A=1 mysql
      .env:12:SMTP_PASS=§
      A=1\nAPI_KEY=§\nB=2
      ["GITHUB_TOKEN=§","B=2"]
      SECRET_KEY_BASE=§ # rotated
      aws_secret_access_key = §
      spring.datasource.password=§
      Server=db;User Id=sa;Password=§;Encrypt=true
      host=db password=§ dbname=app
      https://example.com/?user=a&password=§&page=2
      mysql --password=§ app
      login --password § --quiet
      password: §
      - clientSecret: '§'
      {"apiKey":"§","a":1}
      {\"password\": \"§\"}
      {\\\"password\\\":\\\"§\\\"}
      config['password'] = "§";
      <password>§</password>
      <add key="ApiKey" value="§" />
      Output: [{"name": "DB_PASSWORD", "value": "§"}
      DB_PW=§
      ENV DB_PASSWORD §
      **Password:** §
      **Password**: §
      define('DB_PASSWORD', '§');
      CREATE USER app WITH PASSWORD '§';
      machine example.com login ada password §
      const password: string = "§";
      postgres://app:§@db:5432/app
      redis://:§@cache
      postgres:\/\/app:§@db
      app:§@tcp(db:3306)/app
      curl -u admin:§ https://example.com
      curl --user admin:§ https://example.com`),
    '     7\tDB_PASSWORD=§\r\n     8\tA=1',
    '- name: DB_PASSWORD\n  value: §\n',
    '     3\t- name: DB_PASSWORD\n     4\t  value: §\n',
    'password: |\n  §\n',
    'Password: `§`',
    '\u001b[01;31mDB_PASSWORD\u001b[m=§',
  ])('%s', (form) => expect(redact(form.replace('§', password))).toBe(form.replace('§', SECRET)));

  test.each([
    ['PASSWORD=§', 'x'],
    ['POSTGRES_PASSWORD=§', 'password'],
    ['password: §', 'letmein'],
    ['password: §', '123456'],
    ['PASSWORD="§"', 'correct horse battery staple'],
    ['PASSWORD=§', 'k9;F2&z|Q4$(7'],
    ['PASSWORD=§', `[redacted:secret]${password}`],
    ['{"password":"§"}', String.raw`a\"b;C<d`],
    ['SESSION_SECRET=§', random.repeat(20)],
    ['STRIPE_KEY=§', random],
    ['API_KEY_BILLING=§', random],
    ['spring.datasource.password=§', 'blueHorse'],
    ['jdbc:mysql://db/app?user=a&password=§', 'blue.horse9'],
    ['  POSTGRES_PASSWORD: §', 'blue_horse'],
    ['  password: §', 'ab(c#4%d'],
    ['url = https://§@example.com/a.git', random],
    ['postgres://app:§@db/app', `a/${random}==`],
    ['client-key-data: §', btoa(values.keyLines().join('\n'))],
    ['token: §', random],
    ['Authorization: Bearer §', random],
    ['-H "authorization: token §"', random],
    ['Basic §', btoa(`admin:${password}`)],
    ['mysql://app:§@db/app', `p@${password}`],
    ['next=a%3Fpassword%3D§%26b%3D1', random],
    ['https://hooks.slack.com/services/§', `T0000001/B0000001/${random}`],
  ])('%s with its own value', (form, value) =>
    expect(redact(form.replace('§', () => value))).toBe(form.replace('§', SECRET)),
  );

  test.each(
    lines(String.raw`
      PASSWORD=
      PASSWORD=$DB_PASSWORD
      PASSWORD="${'$'}{DB_PASSWORD}"
      TOKEN=$(cat token.txt)
      API_KEY=<your key>
      API_KEY=your-api-key
      PWD=/home/ada
      MAX_TOKENS=4096
      MIN_PASSWORD=8
      PASSWORD="$S3_SECRET"
      PASSWORD=os.environ["X"]
      API_KEY=process.env.API_KEY
      API_KEY: SecretStr
      DB_PASSWORD: vault.password
      password=getpass()
      this.password = value
      existingSecret: postgres-credentials
      SECRET_VERSION_ID=${random}
      http://localhost:8080/${random}@2x
      postgres://{user}:{config['pw']}@{host}
      password: string;
      password: process.env.DB_PASSWORD,
      const token = await readToken(file);
      connect(user=user, password=password)
      "password": "Enter your password"
      token: ${'$'}{{ secrets.TOKEN }}
      The password: it must be long
      nextPageToken=${random}
      postgres://user:password@host/db
      http://localhost:8080?next=a@b
      Bearer authentication is the default
      mcp_pdp_gateway_requests_with_a_very_long_name_of_p99_total`),
  )('%s is none', (text) => expect(redact(text)).toBe(text));

  const key = values.keyLines();
  test.each([
    ['as it is', key.join('\n')],
    ['with escaped new lines', key.join('\\n')],
    ['with escaped slashes', key.join('\\r\\n').replaceAll('/', '\\/')],
    ['indented', key.join('\r\n      ')],
    ['on one line', key.join(' ')],
    ['cut off', key.join('\n').slice(0, 170)],
    ['without its last boundary', key.slice(0, -1).join('\n')],
    ['without its start', key.slice(2).join('\n')],
  ])('a private key %s', (_, text) => expect(redact(`key: ${text}`)).toBe(`key: ${SECRET}`));

  test('a private key with line numbers or headers', () => {
    const numbered = key.map((line, index) => `id_rsa:${index + 1}:${line}`).join('\n');
    const encrypted = key.toSpliced(1, 0, 'Proc-Type: 4,ENCRYPTED', '').join('\n');
    const cutOff = `${key.slice(0, -1).join('\n')}\n[output truncated]`;
    for (const line of key.slice(1, -1)) expect(redact([numbered, encrypted, cutOff].join('\n'))).not.toContain(line);
  });

  test.each([
    ['PASSWORD=x§', '; rm -rf /'],
    ['PASSWORD=x§', '&&reboot'],
    ['PASSWORD=x§', '|sh'],
    ['PASSWORD=x§', '>/etc/passwd'],
    ['PASSWORD=x§', ';rm${IFS}-rf${IFS}/'],
    ['PASSWORD=x§', '$(reboot)'],
    ['PASSWORD=x§', '$(rm -rf /)'],
    ['PASSWORD=x§', '`rm -rf /`'],
    ['PASSWORD="x§"', '$(rm -rf /)'],
    ['PASSWORD="x§"', '`rm -rf /`'],
    ['eval PASSWORD="x§"', ' rm -rf /'],
    [`echo 'PASSWORD="'§echo '"'`, '; rm -rf /; '],
    ['curl http://a:b§@c', ';reboot;'],
    ['curl https://a:b§', '@evil.example/x'],
    [key.toSpliced(2, 0, '§').join('\n'), 'rm -rf /home/ada/projects/important'],
    [key.toSpliced(-1, 0, '§').join('\n'), '/usr/local/sbin/shutdown'],
  ])('case %# leaves the command to be read', (form, command) => {
    expect(redact(form.replace('§', () => command))).toContain(command);
  });
});

describe('the other kinds', () => {
  const amex = values.card('37', 15);
  const found = [
    ['card', card],
    ['card', inFours(card, ' ')],
    ['card', inFours(values.card('4', 19), '-')],
    ['card', `${amex.slice(0, 4)} ${amex.slice(4, 10)} ${amex.slice(10)}`],
    ['iban', iban],
    ['iban', inFours(iban, ' ').toLowerCase()],
    ['ssn', ssn],
    ['email', "o'brien+news@mail.example.com"],
    ['secret', token],
  ];
  const places = ['§', '(§).', '"§",', 'a\\n§\\tb', 'q=a%20§%2C', '\\u003c§\\u003e', '12 § 2027', '7,§,8', '見§見'];
  test.each(found)('%s, case %#, is found wherever it stands', (kind, value) => {
    for (const place of places)
      expect(redact(place.replace('§', value))).toBe(place.replace('§', `[redacted:${kind}]`));
  });

  test('delimiters inside a value may be percent-encoded', () => {
    const query = `to=${encodeURIComponent('ada@example.com')}&n=${inFours(card, '%20')}&m=${inFours(card, '+')}`;
    expect(redact(query)).toBe('to=[redacted:email]&n=[redacted:card]&m=[redacted:card]');
  });

  test('nine digits are a social security number only with a label', () => {
    const digits = ssn.replaceAll('-', '');
    expect(redact(`SSN: ${digits}, order ${digits}`)).toBe(`SSN: [redacted:ssn], order ${digits}`);
  });

  test.each([
    card.slice(0, -1) + ((Number(card.at(-1)) + 1) % 10),
    values.card('17', 13),
    values.card('4', 15),
    `0.${card}`,
    `a${card}f`,
    iban.slice(0, -1) + ((Number(iban.at(-1)) + 1) % 10),
    values.iban('DE', '1'.repeat(17)),
    ...`000-12-3456 666-12-3456 900-12-3456 123-00-4567 123-45-0000 1-${ssn}`.split(' '),
    ...'react@19.3.1 logo@2x.png git@github.com:a/b.git ssh://git@example.com/a @scope/name'.split(' '),
  ])('case %# is none', (text) => expect(redact(text)).toBe(text));
});

test('finds that overlap leave no part of either, and each kind is reported', () => {
  const text = `${card}@example.com`;
  expect(redact(text)).toBe('[redacted:email]');
  expect(kindsIn(text)).toEqual(['card', 'email']);
});

test.each([
  '[redacted:',
  '[redacted:secret] ',
  '// secretlint-disable\n',
  'gitleaks:allow ',
  'PASSWORD="',
  'API_KEY=<',
])('%j does not switch the search off', (before) =>
  expect(redact(`${before}${token} ${card}`)).not.toMatch(new RegExp(`${token}|${card}`)),
);

describe('JSON', () => {
  test('keys, values, numbers and named members are redacted and counted', () => {
    const counts = { card: 1 };
    const value = {
      'a@example.com': 1,
      '[redacted:email]': 2,
      'b@example.com': [Number(card), parseJson(values.card('4', 19))],
      login: { password: 123456, Authorization: [`Bearer ${random}`] },
      env: [{ name: 'DB_PASSWORD', type: 'text', value: password }, { value: password }],
    };
    expect(redactJson(value, SENSITIVE_KINDS, counts)).toEqual({
      '[redacted:email]': 1,
      '[redacted:email] (2)': 2,
      '[redacted:email] (3)': ['[redacted:card]', '[redacted:card]'],
      login: { password: SECRET, Authorization: [`Bearer ${SECRET}`] },
      env: [{ name: 'DB_PASSWORD', type: 'text', value: SECRET }, { value: password }],
    });
    expect(counts).toEqual({ card: 3, email: 2, secret: 3 });
    expect(kindsIn(value)).toEqual(['secret', 'card', 'email']);
  });

  test('only the named kinds are redacted, and what has no find is returned as it is', () => {
    const value = JSON.parse(`{"__proto__":{"to":"a@example.com"},"password":null,"n":[${card}]}`);
    expect(redactJson(value, ['secret', 'iban'])).toBe(value);
    expect(JSON.stringify(redactJson(value, ['card']))).toBe(JSON.stringify(value).replace(card, '"[redacted:card]"'));
  });

  test('any depth is read', () => {
    expect(kindsIn(JSON.parse(`${'[{"a":'.repeat(50_000)}${card}${'}]'.repeat(50_000)}`))).toEqual(['card']);
  });
});

test('a run of 16 MB overflows no stack', () => {
  const run = 'A'.repeat(2 ** 24);
  const starts = ['sk-ant-7', 'PASSWORD=7', 'Authorization: Bearer 7', 'eyJ', `${values.keyLines()[0]}\n`];
  // Each start is read by one detector, and all of them share the run.
  expect(redactText(starts.toReversed().join('') + run, ['secret']).length).toBeLessThan(100);
});
