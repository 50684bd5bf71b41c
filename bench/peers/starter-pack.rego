# The starter pack with every policy in force. Role inheritance is flattened in the data, which is OPA's fastest form.
package mcp

identity := "openiam:mcp:identity:read"

workflow := "openiam:mcp:workflow:read"

group := data.tools[input.tool]

agent := data.agents[input.agent]

default decision := {"allowed": false, "masked": false}

decision := {"allowed": true, "masked": masked} if {
	admitted
	permitted
	not forbidden
}

admitted if {
	input.kind == "agent"
	agent.status == "A"
}

admitted if {
	input.kind == "person"
	not data.people[input.principal].disabled
	not inactive_client
}

inactive_client if {
	input.agent
	not agent.status == "A"
}

default masked := false

# MCP-06
masked if {
	input.agent
	group == identity
}

permitted if masked

# MCP-01, and the rule that allows a person when no permit applies
permitted if input.kind == "person"

# MCP-02
permitted if {
	input.kind == "agent"
	agent.declared[input.tool]
}

# MCP-03
forbidden if {
	input.tool == "search_audit_events"
	not administrator
}

# MCP-04
forbidden if {
	input.kind == "agent"
	agent.healthScore < 60
}

forbidden if {
	input.kind == "agent"
	agent.lastUsedDaysAgo > 90
}

# MCP-05
forbidden if {
	input.kind == "agent"
	input.tool in {"get_user", "list_access", "check_access", "list_direct_reports"}
	input.arguments.userId
	not data.people[input.arguments.userId].managers[agent.sponsor]
}

# MCP-07
forbidden if {
	input.kind == "agent"
	group == workflow
	not working_hours
}

working_hours if {
	[hour, _, _] := time.clock(time.now_ns())
	hour >= 6
	hour < 22
}

administrator if {
	input.kind == "person"
	data.people[input.principal].roles["9"]
}

administrator if {
	input.kind == "agent"
	agent.roles["9"]
}

administrator if {
	input.kind == "agent"
	data.people[agent.sponsor].roles["9"]
}
