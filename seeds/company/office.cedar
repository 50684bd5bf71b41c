// A gateway's catalog is closed, and a safeguard grants nothing, so the calls still need permits.
@id("office-staff")
@name("Office - Staff may use the back office")
permit (
  principal is Openiam::User::Human,
  action in Openiam::McpTool::Action::"office",
  resource
);

@id("office-payroll")
@name("Office - Only accountants read payroll")
forbid (
  principal,
  action == Openiam::McpTool::Action::"office/read_payroll",
  resource
)
unless { principal in Openiam::Role::"accountant" };

@id("office-redact")
@name("Office - No secret or card number in a result")
@unless_redacted("kinds=secret,card")
forbid (
  principal,
  action in Openiam::McpTool::Action::"office",
  resource
);

@id("office-mask-phone")
@name("Office - Only the help desk sees a whole phone number")
@unless_masked("fields=phone;pattern=LAST_4")
forbid (
  principal,
  action == Openiam::McpTool::Action::"office/get_customer",
  resource
)
unless { principal in Openiam::Group::"help-desk" };

@id("office-lookup-limit")
@name("Office - Ten customer lookups an hour")
@unless_within("calls=10;per=1h")
forbid (
  principal,
  action == Openiam::McpTool::Action::"office/get_customer",
  resource
);

@id("office-mail-limit")
@name("Office - Five mails an hour")
@unless_within("calls=5;per=1h")
forbid (
  principal,
  action == Openiam::McpTool::Action::"office/send_mail",
  resource
);

@id("office-refund-budget")
@name("Office - 500 a day in refunds")
@message("Each person may refund 500 a day.")
@unless_within("sum=amount;max=500;per=1d")
forbid (
  principal,
  action == Openiam::McpTool::Action::"office/refund_order",
  resource
);

@id("office-approve-deletes")
@name("Office - A security lead approves anything destructive")
@message("A security lead approves each deletion.")
@unless_approved("by=role:security-lead;for=8h")
forbid (
  principal,
  action in Openiam::McpTool::Action::"office",
  resource
)
when { context.mcp.destructive };

@id("office-remember-payroll")
@name("Office - Remember who has read payroll")
@unless_remembered("as=payroll;for=8h")
forbid (
  principal,
  action == Openiam::McpTool::Action::"office/read_payroll",
  resource
);

@id("office-no-mail-after-payroll")
@name("Office - No mail after reading payroll")
@message("No mail can be sent for 8 hours after reading payroll.")
forbid (
  principal,
  action == Openiam::McpTool::Action::"office/send_mail",
  resource
)
when { context.remembered.contains("payroll") };

@id("office-no-secret-in-mail")
@name("Office - No secret or card number in a mail")
@message("A mail may hold no secret or card number.")
forbid (
  principal,
  action == Openiam::McpTool::Action::"office/send_mail",
  resource
)
when { context.found.containsAny(["secret", "card"]) };
