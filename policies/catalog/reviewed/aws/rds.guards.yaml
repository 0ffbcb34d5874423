# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  db-instance: { role: data }
  db-cluster: { role: data }
  global-cluster: { role: data }
