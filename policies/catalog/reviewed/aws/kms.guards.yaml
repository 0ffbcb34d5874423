# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  key: { role: data }

operations:
  ScheduleKeyDeletion: { facts: { deletes: { or: true } } }
