# What `protected_delete` guards. docs/guards.md explains the roles.
resources:
  bucket: { role: data }
