// People may call the identity, access and workflow tools. The audit tool is left to MCP-03.
@id("MCP-01")
@name("MCP - Humans may use the read tools")
permit (
  principal is Openiam::User::Human,
  action in
    [Openiam::McpTool::Action::"openiam:mcp:identity:read",
     Openiam::McpTool::Action::"openiam:mcp:access:read",
     Openiam::McpTool::Action::"openiam:mcp:workflow:read"],
  resource
);

// An agent acting alone may call the tools that it declared. Promote this before a gate enforces:
// without a permit, an agent alone is refused everything.
@id("MCP-02")
@name("MCP - Active agent may call a declared tool")
permit (
  principal is Openiam::Nhi,
  action in Openiam::McpTool::Action::"openiam:mcp",
  resource
)
when { principal.status == "A" && context.mcp.declaredTool };

// Only administrators, and the agents that they sponsor, may search the audit trail.
// Replace role 9 with your own administrator role.
@id("MCP-03")
@name("MCP - Audit tool needs an admin")
forbid (
  principal,
  action == Openiam::McpTool::Action::"search_audit_events",
  resource
)
unless
{
  principal in Openiam::Role::"9" ||
  (principal is Openiam::Nhi && context.mcp.sponsorRoleIds.contains("9"))
};

// Stops an agent that scores under 60, or has been idle for more than 90 days.
@id("MCP-04")
@name("MCP - Unhealthy or dormant agents are refused")
forbid (
  principal is Openiam::Nhi,
  action in Openiam::McpTool::Action::"openiam:mcp",
  resource
)
when { principal.healthScore < 60 || principal.lastUsedDaysAgo > 90 };

// An agent acting alone may look up only people whom its sponsor manages.
@id("MCP-05")
@name("MCP - Agent reads people only inside its sponsor reporting line")
forbid (
  principal is Openiam::Nhi,
  action in
    [Openiam::McpTool::Action::"get_user",
     Openiam::McpTool::Action::"list_access",
     Openiam::McpTool::Action::"check_access",
     Openiam::McpTool::Action::"list_direct_reports"],
  resource is Openiam::User::Human
)
unless { resource.managerIds.contains(principal.relatedHumanUserId) };

// Whoever comes through an agent's client may call the identity tools, declared or not,
// and sees e-mail addresses as initials.
@id("MCP-06")
@name("MCP - Identity tools through an agent client mask e-mail")
@obligation1("MASK")
@obligation1_params("fields=email;pattern=INITIALS")
@obligation1_mandatory("true")
permit (
  principal,
  action in Openiam::McpTool::Action::"openiam:mcp:identity:read",
  resource
)
when { context.mcp.agentNhiId != "" };

// Keeps agents out of the workflow tools at night. The hours are UTC: change them to yours.
@id("MCP-07")
@name("MCP - Agents do not touch workflow outside 06:00-22:00 UTC")
forbid (
  principal is Openiam::Nhi,
  action in Openiam::McpTool::Action::"openiam:mcp:workflow:read",
  resource
)
when { context.timeOfDay < 6 || context.timeOfDay >= 22 };
