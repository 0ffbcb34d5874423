# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
# These types are otherwise read and written by convention, so only their deletes have entries.
resources:
  resourceGroup: { role: data }
  storageAccount: { role: data }
  disk: { role: data, id: "resourcegroups/{group}/providers/microsoft.compute/disks/{name}" }
  sqlServer: { role: data, id: "resourcegroups/{group}/providers/microsoft.sql/servers/{name}" }
  sqlManagedInstance: { role: data, id: "resourcegroups/{group}/providers/microsoft.sql/managedinstances/{name}" }
  postgresServer: { role: data, id: "resourcegroups/{group}/providers/microsoft.dbforpostgresql/flexibleservers/{name}" }
  mysqlServer: { role: data, id: "resourcegroups/{group}/providers/microsoft.dbformysql/flexibleservers/{name}" }
  cosmosAccount: { role: data, id: "resourcegroups/{group}/providers/microsoft.documentdb/databaseaccounts/{name}" }
  redis: { role: data, id: "resourcegroups/{group}/providers/microsoft.cache/redis/{name}" }
  keyVault: { role: data, id: "resourcegroups/{group}/providers/microsoft.keyvault/vaults/{name}" }
  serviceBus: { role: data, id: "resourcegroups/{group}/providers/microsoft.servicebus/namespaces/{name}" }
  eventHubs: { role: data, id: "resourcegroups/{group}/providers/microsoft.eventhub/namespaces/{name}" }
  dnsZone: { role: data, id: "resourcegroups/{group}/providers/microsoft.network/dnszones/{name}" }
  privateDnsZone: { role: data, id: "resourcegroups/{group}/providers/microsoft.network/privatednszones/{name}" }
  sqlDatabase: { role: data, id: "resourcegroups/{group}/providers/microsoft.sql/servers/{name}/databases/{name2}" }
  postgresDatabase: { role: data, id: "resourcegroups/{group}/providers/microsoft.dbforpostgresql/flexibleservers/{name}/databases/{name2}" }
  mysqlDatabase: { role: data, id: "resourcegroups/{group}/providers/microsoft.dbformysql/flexibleservers/{name}/databases/{name2}" }
  serviceBusQueue: { role: data, id: "resourcegroups/{group}/providers/microsoft.servicebus/namespaces/{name}/queues/{name2}" }

operations:
  disk.delete:
    <<: &top { name: resource.delete, kind: delete }
    resource: disk
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.compute/disks/{name}"]
  sqlServer.delete:
    <<: *top
    resource: sqlServer
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.sql/servers/{name}"]
  sqlManagedInstance.delete:
    <<: *top
    resource: sqlManagedInstance
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.sql/managedinstances/{name}"]
  postgresServer.delete:
    <<: *top
    resource: postgresServer
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.dbforpostgresql/flexibleservers/{name}"]
  mysqlServer.delete:
    <<: *top
    resource: mysqlServer
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.dbformysql/flexibleservers/{name}"]
  cosmosAccount.delete:
    <<: *top
    resource: cosmosAccount
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.documentdb/databaseaccounts/{name}"]
  redis.delete:
    <<: *top
    resource: redis
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.cache/redis/{name}"]
  keyVault.delete:
    <<: *top
    resource: keyVault
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.keyvault/vaults/{name}"]
  serviceBus.delete:
    <<: *top
    resource: serviceBus
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.servicebus/namespaces/{name}"]
  eventHubs.delete:
    <<: *top
    resource: eventHubs
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.eventhub/namespaces/{name}"]
  dnsZone.delete:
    <<: *top
    resource: dnsZone
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/dnszones/{name}"]
  privateDnsZone.delete:
    <<: *top
    resource: privateDnsZone
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/privatednszones/{name}"]
  sqlDatabase.delete:
    <<: &child { name: child.delete, kind: delete, facts: { protected_with_parent: { or: true } } }
    resource: sqlDatabase
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.sql/servers/{name}/databases/{name2}"]
  postgresDatabase.delete:
    <<: *child
    resource: postgresDatabase
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.dbforpostgresql/flexibleservers/{name}/databases/{name2}"]
  mysqlDatabase.delete:
    <<: *child
    resource: mysqlDatabase
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.dbformysql/flexibleservers/{name}/databases/{name2}"]
  serviceBusQueue.delete:
    <<: *child
    resource: serviceBusQueue
    routes: ["DELETE /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.servicebus/namespaces/{name}/queues/{name2}"]
