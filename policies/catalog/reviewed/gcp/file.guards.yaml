# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  locations.instances: { role: data }
