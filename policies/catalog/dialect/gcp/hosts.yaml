# What noopgate does with each `NAME.googleapis.com`, and with its regional forms.
# A name that is not listed may hold secrets, bulk data or personal data, so it is tunnelled unread
# unless a policy intercepts it: storage, bigquery, logging, secretmanager, cloudkms, www and others.

token: [oauth2, sts, iamcredentials, securetoken, oauthaccountmanager]

control_plane: [
  accessapproval, accesscontextmanager, alloydb, analyticshub, apigateway, apigee, apihub, appengine,
  apphub, artifactregistry, assuredworkloads, backupdr, baremetalsolution, batch, beyondcorp,
  bigquerydatapolicy, bigqueryreservation, bigtableadmin, billingbudgets, binaryauthorization,
  blockchainnodeengine, certificatemanager, cloudbilling, cloudbuild, clouddeploy, cloudfunctions,
  cloudidentity, cloudquotas, cloudresourcemanager, cloudscheduler, composer, compute, config,
  container, datacatalog, datafusion, datamigration, dataplex, dataproc, datastream,
  deploymentmanager, developerconnect, dns, domains, essentialcontacts, eventarc, file, gkebackup,
  gkehub, gkemulticloud, gkeonprem, iam, iap, ids, looker, managedidentities, managedkafka, memcache,
  memorystore, metastore, monitoring, netapp, networkconnectivity, networkmanagement,
  networksecurity, networkservices, notebooks, oracledatabase, orgpolicy, osconfig, parallelstore,
  privateca, pubsub, pubsublite, redis, run, securesourcemanager, securitycenter, securityposture,
  serviceconsumermanagement, servicedirectory, servicemanagement, servicenetworking, serviceusage,
  sourcerepo, sqladmin, storagetransfer, tpu, vmmigration, vmwareengine, vpcaccess, workflows,
  workstations,
]
