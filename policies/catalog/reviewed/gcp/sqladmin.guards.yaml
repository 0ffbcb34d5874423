# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  instances: { role: data }
  instances.databases: { role: data }

operations:
  databases.delete: { facts: { protected_with_parent: { or: true } } }
