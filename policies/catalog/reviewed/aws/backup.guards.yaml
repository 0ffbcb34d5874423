# What `protected_delete` guards. docs/guards.md explains the roles.
resources:
  backup-vault: { role: data }
