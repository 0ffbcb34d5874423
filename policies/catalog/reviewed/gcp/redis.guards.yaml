# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  locations.clusters: { role: data }
  locations.instances: { role: data }
