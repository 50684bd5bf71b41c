entities:
  - { uid: 'person:jane', parents: ['group:staff'], tags: { home: /srv/projects/apollo } }
  - { uid: 'person:newcomer', parents: ['group:staff'] }
  - { uid: 'person:sam', parents: ['group:auditors'] }
  - uid: agent:build-bot
    attrs: { status: A, relatedHumanUserId: jane }
    parents: ['group:staff']
    tags: { home: /srv/projects/apollo }

cases:
  - name: a write in one's own project
    request:
      principal: jane
      action: files/write_file
      arguments: { path: apollo/notes.md, content: hello }
      mcp: { scopes: [files.write] }
    expect: { decision: ALLOW }

  - name: a write in another project
    request:
      principal: jane
      action: files/write_file
      arguments: { path: apollo/../gemini/notes.md, content: hello }
      mcp: { scopes: [files.write] }
    expect: { decision: DENY, policyIds: [write-own-project] }

  - name: a move out of one's project
    request:
      principal: jane
      action: files/move_file
      arguments: { source: apollo/notes.md, destination: gemini/notes.md }
      mcp: { scopes: [files.write] }
    expect: { decision: DENY, policyIds: [write-own-project] }

  - name: a write by someone with no project
    request:
      principal: newcomer
      action: files/write_file
      arguments: { path: apollo/notes.md, content: hello }
      mcp: { scopes: [files.write] }
    expect: { decision: DENY, policyIds: [write-own-project] }

  - name: a read in another project
    request: { principal: jane, action: files/read_text_file, arguments: { path: gemini/notes.md } }
    expect: { decision: ALLOW }

  - name: a read of .env
    request: { principal: jane, action: files/read_text_file, arguments: { path: apollo/.env } }
    expect: { decision: DENY, policyIds: [no-env-files] }

  - name: a select with a WITH
    request:
      principal: jane
      action: db/query
      arguments: { sql: 'WITH s AS (SELECT * FROM staff) SELECT count(*) FROM s' }
    expect: { decision: ALLOW }

  - name: a select from salaries, in another letter case
    request: { principal: jane, action: db/query, arguments: { sql: SELECT * FROM Salaries } }
    expect: { decision: DENY, policyIds: [select-only] }

  - name: a delete after a select
    request: { principal: jane, action: db/query, arguments: { sql: SELECT 1; COMMIT; DELETE FROM scratch } }
    expect: { decision: DENY, policyIds: [select-only] }

  - name: a page on a subdomain
    request:
      principal: jane
      action: browser/browser_navigate
      arguments: { url: 'https://docs.example.com/start' }
    expect: { decision: ALLOW }

  - name: a new tab on a domain that only starts like a listed one
    request:
      principal: jane
      action: browser/browser_tabs
      arguments: { action: new, url: 'https://example.com.other.test/' }
    expect: { decision: DENY, policyIds: [listed-domains] }

  - name: a list of the tabs
    request: { principal: jane, action: browser/browser_tabs, arguments: { action: list } }
    expect: { decision: ALLOW }

  - name: code in the browser
    request: { principal: jane, action: browser/browser_evaluate, arguments: { function: () => location.href } }
    expect: { decision: DENY, policyIds: [no-browser-code] }

  - name: two listed commands in one line
    request: { principal: jane, action: shell/run_command, arguments: { command: pwd && ls -a } }
    expect: { decision: ALLOW }

  - name: an unlisted command after a listed one
    request: { principal: jane, action: shell/run_command, arguments: { command: ls -a; cat .env } }
    expect: { decision: DENY, policyIds: [listed-commands] }

  - name: a command whose text doesn't show what it runs
    request: { principal: jane, action: shell/run_command, arguments: { command: ls $(cat .env) } }
    expect: { error: INVALID_TARGET }

  - name: mail to colleagues
    request:
      principal: jane
      action: mail/send_email
      arguments: { to: 'Sam <sam@example.com>, kim@eu.example.com' }
    expect: { decision: ALLOW }

  - name: a blind copy to an outsider
    request: { principal: jane, action: mail/send_email, arguments: { to: sam@example.com, bcc: [kim@other.test] } }
    expect: { decision: DENY, policyIds: [company-mail] }

  - name: an auditor in the last second
    at: 2026-01-05T12:59:59Z
    request: { principal: sam, action: files/read_text_file, arguments: { path: apollo/notes.md } }
    expect: { decision: ALLOW, policyIds: [two-hours] }

  - name: an auditor after two hours
    at: 2026-01-05T13:00:00Z
    request: { principal: sam, action: files/read_text_file, arguments: { path: apollo/notes.md } }
    expect: { decision: DENY, reason: NO_PERMIT }

  - name: an agent makes a folder
    request:
      principal: build-bot
      action: files/create_directory
      arguments: { path: apollo/out }
      mcp: { scopes: [files.write] }
    expect: { decision: ALLOW }

  - name: an agent overwrites a file
    request:
      principal: build-bot
      action: files/write_file
      arguments: { path: apollo/notes.md, content: hello }
      mcp: { scopes: [files.write] }
    expect: { decision: DENY, policyIds: [agents-destroy-nothing] }

  - name: a write without the scope
    request:
      principal: jane
      action: files/write_file
      arguments: { path: apollo/notes.md, content: hello }
      mcp: { scopes: [files.read] }
    expect: { decision: DENY, policyIds: [writes-need-scope] }

  - name: a password in a mail
    request:
      principal: jane
      action: mail/send_email
      arguments: { to: sam@example.com, subject: 'Try postgres://app:correct-horse@db.example.com/shop' }
    expect: { decision: DENY, policyIds: [no-secrets-out] }

  - name: a result is redacted
    request: { principal: jane, action: files/read_text_file, arguments: { path: apollo/notes.md } }
    expect: { decision: ALLOW, obligations: [{ type: REDACT, params: { kinds: 'secret,card,email' } }] }

  - name: a delete waits for a person
    request: &delete { principal: jane, action: shop/delete_order, arguments: { order: A-1 } }
    expect: { decision: DENY, reason: APPROVAL_REQUIRED, policyIds: [approve-destructive] }

  - name: an approved delete
    request: *delete
    approval: approved
    expect: { decision: ALLOW }

  - name: an agent's 100th call in an hour
    earlier:
      - request: &botRead { principal: build-bot, action: files/read_text_file, arguments: { path: apollo/notes.md } }
        times: 99
        ago: 59m
    request: *botRead
    expect: { decision: ALLOW }

  - name: an agent's 101st call in an hour
    earlier:
      - { request: *botRead, times: 100, ago: 59m }
    request: *botRead
    expect: { decision: DENY, reason: LIMIT_REACHED, policyIds: [agent-quota], retryAfterSeconds: 60 }

  - name: the sixth refund of 100 in a day
    earlier:
      - request: &refund { principal: jane, action: shop/refund, arguments: { amount: 100 } }
        times: 5
        ago: 23h
    request: *refund
    expect: { decision: DENY, reason: LIMIT_REACHED, retryAfterSeconds: 3600 }

  - name: a negative refund
    request: { principal: jane, action: shop/refund, arguments: { amount: -100 } }
    expect: { decision: DENY, reason: POLICY_ERROR, policyIds: [refund-budget] }

  - name: mail after reading payroll
    earlier:
      - request: &payroll { principal: jane, action: files/read_text_file, arguments: { path: apollo/payroll.csv } }
        ago: 7h
    request: &mail { principal: jane, action: mail/send_email, arguments: { to: sam@example.com } }
    expect: { decision: DENY, policyIds: [no-mail-after-payroll], remembered: [payroll] }

  - name: mail the day after
    earlier:
      - { request: *payroll, ago: 1d }
    request: *mail
    expect: { decision: ALLOW, remembered: [] }
