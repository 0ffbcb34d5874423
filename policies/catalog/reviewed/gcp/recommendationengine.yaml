# A registration's id is the API key itself.
resources:
  locations.catalogs.eventStores.predictionApiKeyRegistrations:
    spelling: { predictionApiKeyRegistration: [after_slash, secret] }
