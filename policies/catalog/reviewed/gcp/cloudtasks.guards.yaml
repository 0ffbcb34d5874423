# What `protected_delete` guards. docs/guards.md explains the roles.
resources:
  locations.queues: { role: data }
