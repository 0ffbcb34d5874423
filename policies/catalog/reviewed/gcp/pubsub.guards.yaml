# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  topics: { role: data }
  subscriptions: { role: data }
