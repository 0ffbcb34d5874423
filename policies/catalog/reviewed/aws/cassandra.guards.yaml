# What `protected_delete` guards. docs/guards.md explains the roles.
resources:
  keyspace: { role: data }
  table: { role: data }
