# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  instances@v2: { role: data }
  instances.tables@v2: { role: data }
