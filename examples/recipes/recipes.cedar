@id("staff-use-tools")
permit (
  principal in Openiam::Group::"staff",
  action in
    [Openiam::McpTool::Action::"files",
     Openiam::McpTool::Action::"db",
     Openiam::McpTool::Action::"browser",
     Openiam::McpTool::Action::"shell",
     Openiam::McpTool::Action::"mail",
     Openiam::McpTool::Action::"shop"],
  resource
);

@id("write-own-project")
@message("Write only inside your own project's folder.")
forbid (
  principal,
  action in Openiam::McpTool::Action::"files:write",
  resource
)
unless
{
  resource is Openiam::McpTarget &&
  principal.hasTag("home") &&
  resource.within.contains(principal.getTag("home"))
};

@id("no-env-files")
@message("Files named .env hold secrets, and are closed.")
forbid (
  principal,
  action,
  resource is Openiam::McpTarget
)
when
{
  resource.kind == "path" &&
  (resource.name == ".env" || resource.name like ".env.*")
};

@id("select-only")
@message("Only SELECT is allowed, and not from salaries or pg_ tables. Columns are listed in information_schema.")
forbid (
  principal,
  action in Openiam::McpTool::Action::"db",
  resource
)
unless
{
  resource is Openiam::McpTarget &&
  resource.operation == "select" &&
  resource.name != "salaries" &&
  !(resource.name like "pg_*")
};

@id("listed-domains")
@message("Only pages on example.com and example.org may be opened.")
forbid (
  principal,
  action,
  resource is Openiam::McpTarget
)
when
{
  resource.kind == "url" &&
  !resource.within.containsAny(["example.com", "example.org"])
};

@id("no-browser-code")
forbid (
  principal,
  action in
    [Openiam::McpTool::Action::"browser/browser_evaluate",
     Openiam::McpTool::Action::"browser/browser_run_code_unsafe"],
  resource
);

@id("listed-commands")
@message("Only ls, pwd, echo and node --version may be run.")
forbid (
  principal,
  action in Openiam::McpTool::Action::"shell",
  resource
)
unless
{
  resource is Openiam::McpTarget &&
  resource.within.containsAny(["ls", "pwd", "echo", "node --version"])
};

@id("company-mail")
@message("Mail may go only to addresses at example.com.")
forbid (
  principal,
  action,
  resource is Openiam::McpTarget
)
when
{ resource.kind == "recipient" && !resource.within.contains("example.com") };

@id("two-hours")
permit (
  principal in Openiam::Group::"auditors",
  action in Openiam::McpTool::Action::"files:read",
  resource
)
when
{
  context.now >= datetime("2026-01-05T11:00:00Z") &&
  context.now < datetime("2026-01-05T11:00:00Z").offset(duration("2h"))
};

@id("agents-destroy-nothing")
@message("Agents may not use tools that overwrite or delete. Ask a person to do it.")
forbid (
  principal is Openiam::Nhi,
  action in Openiam::McpTool::Action::"openiam:mcp",
  resource
)
when { context.mcp.destructive };

@id("writes-need-scope")
@message("Writing needs a token with the scope files.write. Ask the user to sign in again and grant it.")
forbid (
  principal,
  action in Openiam::McpTool::Action::"files:write",
  resource
)
unless { context.mcp.scopes.contains("files.write") };

@id("no-secrets-out")
@message("The arguments hold a secret. Leave it out.")
forbid (
  principal,
  action in
    [Openiam::McpTool::Action::"mail", Openiam::McpTool::Action::"browser"],
  resource
)
when { context.found.contains("secret") };

@id("redact-results")
@unless_redacted("kinds=secret,card,email")
forbid (
  principal,
  action in [Openiam::McpTool::Action::"files", Openiam::McpTool::Action::"db"],
  resource
);

@id("approve-destructive")
@unless_approved("by=group:security")
forbid (
  principal,
  action in Openiam::McpTool::Action::"shop",
  resource
)
when { context.mcp.destructive };

@id("agent-quota")
@unless_within("calls=100;per=1h")
forbid (
  principal is Openiam::Nhi,
  action in Openiam::McpTool::Action::"openiam:mcp",
  resource
);

@id("refund-budget")
@message("Refunds are limited to 500 a day.")
@unless_within("sum=amount;max=500;per=1d")
forbid (
  principal,
  action == Openiam::McpTool::Action::"shop/refund",
  resource
);

@id("remember-payroll")
@unless_remembered("as=payroll;for=8h")
forbid (
  principal,
  action,
  resource is Openiam::McpTarget
)
when { resource.kind == "path" && resource.name like "payroll*" };

@id("no-mail-after-payroll")
@message("Mail is closed for 8 hours after reading payroll.")
forbid (
  principal,
  action in Openiam::McpTool::Action::"mail",
  resource
)
when { context.remembered.contains("payroll") };
