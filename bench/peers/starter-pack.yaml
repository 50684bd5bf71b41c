# The starter pack with every policy in force. Cerbos holds no directory, so each request carries its attributes.
apiVersion: api.cerbos.dev/v1
resourcePolicy:
  version: default
  resource: tool
  rules:
    - name: kill-switch
      actions: ['*']
      roles: ['*']
      effect: EFFECT_DENY
      condition: { match: { expr: '!P.attr.active' } }
    # It also stands for the rule that allows a person when no permit applies.
    - name: MCP-01
      actions: ['*']
      roles: [person]
      effect: EFFECT_ALLOW
    - name: MCP-02
      actions: ['*']
      roles: [agent]
      effect: EFFECT_ALLOW
      condition: { match: { expr: R.id in P.attr.declared } }
    - name: MCP-03
      actions: ['audit:search_audit_events']
      roles: ['*']
      effect: EFFECT_DENY
      condition: { match: { expr: '!("9" in P.attr.roles || "9" in P.attr.sponsorRoles)' } }
    - name: MCP-04
      actions: ['*']
      roles: [agent]
      effect: EFFECT_DENY
      condition: { match: { expr: P.attr.healthScore < 60 || P.attr.lastUsedDaysAgo > 90 } }
    - name: MCP-05
      actions: ['identity:get_user', 'access:list_access', 'access:check_access', 'identity:list_direct_reports']
      roles: [agent]
      effect: EFFECT_DENY
      condition: { match: { expr: 'has(R.attr.managers) && !(P.attr.sponsor in R.attr.managers)' } }
    - name: MCP-06
      actions: ['identity:*']
      roles: ['*']
      effect: EFFECT_ALLOW
      condition: { match: { expr: P.attr.throughAgent } }
      output: { when: { ruleActivated: '"MASK email INITIALS"' } }
    - name: MCP-07
      actions: ['workflow:*']
      roles: [agent]
      effect: EFFECT_DENY
      condition: { match: { expr: now().getHours() < 6 || now().getHours() >= 22 } }
