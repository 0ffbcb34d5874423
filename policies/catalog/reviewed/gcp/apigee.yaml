# An app's consumer key is its API key, and also its id.
resources:
  developers.apps.keys: &key
    spelling: { key: [after_slash, secret] }
    fields: { consumerKey: { never: secret } }
  appgroups.apps.keys: *key
  developers.apps.keys.apiproducts: &below { spelling: { key: [secret] } }
  appgroups.apps.keys.apiproducts: *below
