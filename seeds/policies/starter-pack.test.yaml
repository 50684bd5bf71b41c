# Run with: mcp-pdp policy test seeds/policies
# Every policy counts as FULL here, unless a case lists the ones that it is about.
entities:
  - { uid: 'role:security-lead', parents: ['role:9'] }
  - { uid: 'person:ada', parents: ['role:security-lead'] }
  - { uid: 'person:sam', attrs: { managerIds: [ada] } }
  - { uid: 'person:jane', attrs: { managerIds: [sam] } }
  - { uid: 'person:omar', attrs: { managerIds: [ada] } }
  - uid: agent:report-bot
    attrs: &healthy
      status: A
      healthScore: 80
      lastUsedDaysAgo: 1
      relatedHumanUserId: sam
      riskClassification: LOW
      declaredToolIds: [get_user, search_entitlements, list_my_requests, search_audit_events]
  - { uid: 'agent:audit-bot', attrs: { <<: *healthy, relatedHumanUserId: ada } }

cases:
  - name: a person may use a read tool, and sees e-mail addresses
    request: { principal: sam, action: get_user, arguments: { userId: omar } }
    expect: { decision: ALLOW, policyIds: [MCP-01], obligations: [] }

  - name: an agent may call a tool that it declared
    request: &declared { principal: report-bot, action: search_entitlements, arguments: { query: vpn } }
    expect: { decision: ALLOW, policyIds: [MCP-02], obligations: [] }

  - name: an agent may not call a tool that it didn't declare
    request: { principal: report-bot, action: list_requestable_items }
    expect: { decision: DENY, reason: NO_PERMIT }

  - name: a suspended agent is refused before any policy
    entities: [{ uid: 'agent:report-bot', attrs: { <<: *healthy, status: S } }]
    request: *declared
    expect: { decision: DENY, reason: AGENT_REFUSED }

  - name: the audit tool is closed to an ordinary person
    request: { principal: sam, action: search_audit_events }
    expect: { decision: DENY, policyIds: [MCP-03] }

  - name: the audit tool is open to a person who inherits role 9
    request: { principal: ada, action: search_audit_events }
    expect: { decision: NO_POLICY_ALLOW }

  - name: the audit tool is closed to an ordinary person's agent
    request: { principal: report-bot, action: search_audit_events }
    expect: { decision: DENY, policyIds: [MCP-03] }

  - name: the audit tool is open to an administrator's agent
    request: { principal: audit-bot, action: search_audit_events }
    expect: { decision: ALLOW, policyIds: [MCP-02] }

  - name: a health score of 60 and 90 idle days are still enough
    entities: [{ uid: 'agent:report-bot', attrs: { <<: *healthy, healthScore: 60, lastUsedDaysAgo: 90 } }]
    request: *declared
    expect: { decision: ALLOW }

  - name: a health score of 59 is refused
    entities: [{ uid: 'agent:report-bot', attrs: { <<: *healthy, healthScore: 59 } }]
    request: *declared
    expect: { decision: DENY, policyIds: [MCP-04] }

  - name: an agent that was idle for 91 days is refused
    entities: [{ uid: 'agent:report-bot', attrs: { <<: *healthy, lastUsedDaysAgo: 91 } }]
    request: *declared
    expect: { decision: DENY, policyIds: [MCP-04] }

  - name: an agent reads its sponsor's report, with the address masked
    request: { principal: report-bot, action: get_user, arguments: { userId: jane } }
    expect:
      decision: ALLOW
      policyIds: [MCP-02, MCP-06]
      obligations:
        - { type: MASK, params: { fields: email, pattern: INITIALS }, mandatory: true }

  - name: an agent may not read someone outside its sponsor's line
    request: { principal: report-bot, action: get_user, arguments: { userId: omar } }
    expect: { decision: DENY, policyIds: [MCP-05] }

  - name: a person who calls through an agent gets masked addresses too
    request: { principal: sam, action: whoami, mcp: { agentNhiId: report-bot } }
    expect: { decision: ALLOW, obligations: [{ type: MASK, policyId: MCP-06 }] }

  - name: an agent may use a workflow tool from 06:00
    at: 2026-01-05T06:00:00Z
    request: &workflow { principal: report-bot, action: list_my_requests }
    expect: { decision: ALLOW }

  - name: an agent may not use a workflow tool before 06:00
    at: 2026-01-05T05:59:00Z
    request: *workflow
    expect: { decision: DENY, policyIds: [MCP-07] }

  - name: an agent may not use a workflow tool from 22:00
    at: 2026-01-05T22:00:00Z
    request: *workflow
    expect: { decision: DENY, policyIds: [MCP-07] }

  - name: with no policy in force, an agent is refused
    policies: []
    request: *declared
    expect: { decision: NO_POLICY_DENY }
