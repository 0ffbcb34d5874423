# What `protected_delete` guards. docs/guards.md explains the roles.
resources:
  datasets: { role: data }
  datasets.tables: { role: data }
