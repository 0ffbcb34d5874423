# If it is wrong the call fails, and otherwise it changes nothing.
noise: ["?x-amz-expected-bucket-owner"]

resources:
  bucket-cors:
    fields:
      CORSRule.AllowedMethod: { same: [set], show: true }
      CORSRule.AllowedOrigin: { same: [set] }
  bucket-encryption:
    fields:
      Rule.BucketKeyEnabled: { default: "false" }
  bucket-lifecycle-configuration:
    fields:
      Rule: { same: [set, zero] }
  bucket-tagging:
    tags: TagSet
    fields:
      TagSet: { key: [Key], same: [set, zero], verbatim: true }
  bucket-versioning:
    fields:
      MfaDelete: { default: Disabled }
  object:
    id: objects/{bucket}/{key}

operations:
  # An upload carries data. A copy carries none, and controllers loop on it.
  PutObject: { routes: ["PUT /{_Bucket}/{+_Key}"] }
  UploadPartCopy: { routes: ["PUT /{_Bucket}/{+_Key}?x-amz-copy-source&uploadId"] }
  CopyObject:
    data: false
    kind: update
    routes: ["PUT /{bucket}/{+key}?x-amz-copy-source"]
    resource: object
    never: pointer
  PutBucketLifecycleConfiguration: { never: null }
  PutBucketVersioning: { never: null, hazards: { "?x-amz-mfa": secret } }
  GetBucketLogging:
    shows: [{ resource: bucket-logging }]
  PutBucketLogging:
    never: null
    sets:
      LoggingEnabled: { always: true }
  # It only skips the check that the policy leaves the caller its access.
  PutBucketPolicy: { neutral: ["?x-amz-confirm-remove-self-bucket-access"] }
  # A canned ACL comes in a header, and a read gives the grants that it stands for.
  PutBucketAcl:
    hazards: { "?x-amz-acl": not_declarative }
