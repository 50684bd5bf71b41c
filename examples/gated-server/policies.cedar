// People may look up a customer, and see only the end of the phone number.
@id("customers-mask-phone")
@obligation1("MASK")
@obligation1_params("fields=phone;pattern=LAST_4")
permit (
  principal is Openiam::User::Human,
  action == Openiam::McpTool::Action::"get_customer",
  resource
);
