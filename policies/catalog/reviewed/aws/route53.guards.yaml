# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  zone: { role: data, facts: { name: Name } }

operations:
  DeleteHostedZone: { resource: zone }
