# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  locations.keyRings.cryptoKeys: { role: data }
  locations.keyRings.cryptoKeys.cryptoKeyVersions: { role: data }

operations:
  keyRings.cryptoKeys.cryptoKeyVersions.destroy:
    facts: { deletes: { or: true }, protected_with_parent: { or: true } }
