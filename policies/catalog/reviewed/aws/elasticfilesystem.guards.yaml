# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  file-system: { role: data, facts: { name: Name } }
