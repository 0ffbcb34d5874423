# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  instances: { role: data }
  instances.databases: { role: data }

operations:
  instances.databases.dropDatabase: { facts: { protected_with_parent: { or: true } } }
