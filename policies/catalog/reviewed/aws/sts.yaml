resources:
  role: { id: "role/{role-arn}" }

# They show nothing, and no write watches a role here. Naming it tells a storm's incident which
# role is being assumed.
operations:
  AssumeRole: &of-a-role
    keys: { role-arn: RoleArn }
    shows: [{ resource: role, at: AssumedRoleUser, only: [] }]
  AssumeRoleWithSAML: *of-a-role
  AssumeRoleWithWebIdentity: *of-a-role
