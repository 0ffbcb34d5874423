# What `protected_delete` guards. docs/guards.md explains the roles.
resources:
  file-system: { role: data, facts: { name: Name } }
