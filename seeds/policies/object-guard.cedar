// The object guard asks this before a tool shows another person's record. Only role 9 may see one.
@id("user-management-seed-role9")
@name("User management - Administrators may view users")
permit (
  principal in Openiam::Role::"9",
  action == Openiam::UserManagement::Action::"VIEW_USER",
  resource
);
