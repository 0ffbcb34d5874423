# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  keyspace: { role: data }
  table: { role: data }
