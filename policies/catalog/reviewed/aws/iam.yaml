resources:
  role:
    children: [{ resource: role-tags, only: [Tags] }]
    fields:
      AssumeRolePolicyDocument: { same: [iam_policy] }
      RoleLastUsed: { ignore: output }
      PermissionsBoundary: { show: true }
  role-tags:
    fields:
      RoleLastUsed: { ignore: output }
  managed-policy:
    id: policy/{policy-arn}
    fields:
      AttachmentCount: { ignore: output }
      PermissionsBoundaryUsageCount: { ignore: output }
      UpdateDate: { ignore: bookkeeping }
      DefaultVersionId: { show: true }
      PolicyDocument: { same: [iam_policy] }
  role-attachment:
    id: role/{role-name}/attached/{policy-arn}
    keys: &attachment { policy-arn: PolicyArn }
    fields: &arn { PolicyArn: { show: true } }
  user-attachment: { id: "user/{user-name}/attached/{policy-arn}", keys: *attachment, fields: *arn }
  group-attachment: { id: "group/{group-name}/attached/{policy-arn}", keys: *attachment, fields: *arn }
  open-id-connect-provider:
    fields:
      ClientIDList: { same: [set, zero] }
      ThumbprintList: { same: [set, case, zero], show: true }

operations:
  UpdateAssumeRolePolicy:
    resource: role
    keys: { role-name: RoleName }
    sets: { PolicyDocument: AssumeRolePolicyDocument }
  PutRolePermissionsBoundary:
    sets: { PermissionsBoundary: PermissionsBoundary.PermissionsBoundaryArn }
  UpdateRole:
    # Leaving the duration out sets it to an hour.
    resets: true
  GetPolicy:
    keys: &policy { policy-arn: PolicyArn }
    shows: [{ resource: managed-policy, at: Policy }]
  GetPolicyVersion:
    keys: *policy
    neutral: [VersionId]
    shows: [{ resource: managed-policy, at: PolicyVersion, only: [PolicyDocument] }]
    wire: { reshape: iam_policy_version }
  CreatePolicyVersion:
    resource: managed-policy
    keys: *policy
    revises: DefaultVersionId
    sets: { PolicyDocument: {} }
    neutral: [SetAsDefault]
  SetDefaultPolicyVersion:
    resource: managed-policy
    keys: *policy
    sets: { VersionId: DefaultVersionId }

  ListAttachedRolePolicies:
    <<: &attached { noise: [MaxItems], filters: [PathPrefix], pages: { token: [Marker], next: [Marker] } }
    keys: { role-name: RoleName }
    shows: [{ resource: role-attachment, each: AttachedPolicies }]
  ListAttachedUserPolicies:
    <<: *attached
    keys: { user-name: UserName }
    shows: [{ resource: user-attachment, each: AttachedPolicies }]
  ListAttachedGroupPolicies:
    <<: *attached
    keys: { group-name: GroupName }
    shows: [{ resource: group-attachment, each: AttachedPolicies }]
  AttachRolePolicy:
    <<: &attach { kind: update, links: null, sets: { PolicyArn: {} } }
    resource: role-attachment
    keys: &on-role { role-name: RoleName, policy-arn: PolicyArn }
  AttachUserPolicy:
    <<: *attach
    resource: user-attachment
    keys: &on-user { user-name: UserName, policy-arn: PolicyArn }
  AttachGroupPolicy:
    <<: *attach
    resource: group-attachment
    keys: &on-group { group-name: GroupName, policy-arn: PolicyArn }
  DetachRolePolicy: { kind: delete, resource: role-attachment, links: null, keys: *on-role }
  DetachUserPolicy: { kind: delete, resource: user-attachment, links: null, keys: *on-user }
  DetachGroupPolicy: { kind: delete, resource: group-attachment, links: null, keys: *on-group }
