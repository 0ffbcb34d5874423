resources:
  secret:
    tags: Tags
    fields:
      LastAccessedDate: { ignore: output }

operations:
  # No secret's value is ever inspected.
  GetSecretValue: { shows: null }
  PutSecretValue:
    resource: secret
    sets: null
    hazards: &value { SecretBinary: secret, SecretString: secret }
  UpdateSecret: { never: null, resets: false, hazards: *value }
  PutResourcePolicy:
    neutral: [BlockPublicPolicy]
  TagResource:
    sets: { Tags: { how: merge } }
  UntagResource:
    sets: { TagKeys: { to: Tags, how: remove } }
