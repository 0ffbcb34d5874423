# What `protected_delete` guards. docs/guards.md explains the roles.
resources:
  locations.clusters: { role: data }
  locations.instances: { role: data }
