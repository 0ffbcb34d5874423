# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  datasets: { role: data }
  datasets.tables: { role: data }
