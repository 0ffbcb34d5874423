# What `protected_delete` guards. docs/guards.md explains the roles.
resources:
  topics: { role: data }
  subscriptions: { role: data }
