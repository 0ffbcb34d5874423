resources:
  lifecycle-policy:
    fields:
      lastEvaluatedAt: { ignore: output }

operations:
  PutImageTagMutability:
    resets: false
    sets:
      imageTagMutabilityExclusionFilters: { always: true }
  # It only skips the check that the policy leaves the caller its access.
  SetRepositoryPolicy: { hazards: null, neutral: [force] }
  BatchDeleteImage: { data: true }
