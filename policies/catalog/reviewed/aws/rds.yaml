wire:
  owners:
    cluster: [db-cluster]
    db: [db-instance]

resources:
  db-instance:
    children: [{ resource: db-instance-tags, at: TagList }]
    spelling: { db-instance-identifier: &name [arn_name, lowercase] }
    health: { at: DBInstanceStatus, settled: [available, stopped], failed: [failed], pending: [PendingModifiedValues] }
    fields:
      Endpoint: null
      Endpoint.Port: { show: true }
      DBInstanceClass: { show: true }
      DBParameterGroupNames: { same: [one_or_many, case], show: true }
      DBSubnetGroup.Subnets: { same: [set] }
      OptionGroupNames: { same: [one_or_many], show: true }
      StorageType: { show: true }
      <<: &both
        # Only PostgreSQL's full versions have two parts. Elsewhere `8.0` is the newest `8.0.x`.
        EngineVersion: { only_if: '^\d+\.\d+\.\w|^(1[3-9]|2\d)\.[1-9]\d*$', show: true }
        LatestRestorableTime: { ignore: output }
        PendingModifiedValues.MasterUserPassword: { never: secret }
        PreferredBackupWindow: { show: true }
        PreferredMaintenanceWindow: { same: [case], show: true }
        VpcSecurityGroupIds: { same: [set], show: true }
        VpcSecurityGroups: { same: [set] }
  db-cluster:
    children: [{ resource: db-cluster-tags, at: TagList }]
    spelling: { db-cluster-identifier: *name }
    health: { at: Status, settled: [available, stopped], failed: [failed], pending: [PendingModifiedValues] }
    fields:
      <<: *both
      AvailabilityZones: { same: [set] }
      BacktrackConsumedChangeRecords: { ignore: output }
      Capacity: { ignore: output }
      DBClusterMembers: { same: [set] }
      DBClusterParameterGroup: { same: [case], show: true }
  db-subnet-group:
    fields:
      SubnetIds: { same: [set], show: true }
      Subnets: { same: [set] }
  parameter:
    id: db-parameter-group/{db-parameter-group-name}/parameter/{parameter}
    <<: &parameter
      keys: { parameter: ParameterName }
      fields:
        ApplyMethod: { show: true }
  cluster-parameter:
    id: db-cluster-parameter-group/{db-cluster-parameter-group-name}/parameter/{parameter}
    <<: *parameter
  tags:
    id: "{+owner}/tags"
    tags: ""
    fields: &tags { "": { key: [Key], same: [set], verbatim: true } }
  db-instance-tags: { id: "db-instance/{db-instance-identifier}/tags", tags: "", fields: *tags }
  db-cluster-tags: { id: "db-cluster/{db-cluster-identifier}/tags", tags: "", fields: *tags }

operations:
  DescribeDBInstances:
    wire:
      gather:
        DBInstances.DBParameterGroupNames: DBParameterGroups.DBParameterGroupName
        DBInstances.OptionGroupNames: OptionGroupMemberships.OptionGroupName
        DBInstances.VpcSecurityGroupIds: VpcSecurityGroups.VpcSecurityGroupId
  ModifyDBInstance:
    resets: false
    # They matter only with a change, or with one pending, which makes the instance busy.
    neutral: &timing [AllowMajorVersionUpgrade, ApplyImmediately]
    hazards: { CertificateRotationRestart: force }
    sets:
      DBParameterGroupName: DBParameterGroupNames
      DBPortNumber: Endpoint.Port
      DBSubnetGroupName: DBSubnetGroup.DBSubnetGroupName
      OptionGroupName: OptionGroupNames
      VpcSecurityGroupIds: {}
  DescribeDBClusters:
    wire: { gather: { DBClusters.VpcSecurityGroupIds: VpcSecurityGroups.VpcSecurityGroupId } }
  ModifyDBCluster:
    resets: false
    neutral: *timing
    sets:
      DBClusterParameterGroupName: DBClusterParameterGroup
      VpcSecurityGroupIds: {}
  DescribeDBSubnetGroups:
    wire: { gather: { DBSubnetGroups.SubnetIds: Subnets.SubnetIdentifier } }
  ModifyDBSubnetGroup:
    never: null
    sets: { SubnetIds: {} }

  DescribeDBParameters:
    <<: &parameters { noise: [MaxRecords], filters: [Filters, Source], pages: { token: [Marker], next: [Marker] } }
    keys: { db-parameter-group-name: DBParameterGroupName }
    shows: [{ resource: parameter, each: Parameters }]
  DescribeDBClusterParameters:
    <<: *parameters
    keys: { db-cluster-parameter-group-name: DBClusterParameterGroupName }
    shows: [{ resource: cluster-parameter, each: Parameters }]
  ModifyDBParameterGroup:
    resource: parameter
    <<: &each-parameter
      never: null
      each: Parameters
      keys: { parameter: ParameterName }
      # Clients send these back as they read them, and RDS takes no notice.
      neutral: [AllowedValues, ApplyType, DataType, Description, IsModifiable, MinimumEngineVersion, Source]
      sets: { ParameterValue: { always: true }, ApplyMethod: {} }
  ModifyDBClusterParameterGroup:
    resource: cluster-parameter
    <<: *each-parameter

  ListTagsForResource:
    shows: [{ resource: tags, at: TagList }]
  AddTagsToResource:
    sets: { Tags: { to: "" } }
  RemoveTagsFromResource:
    sets: { TagKeys: { to: "" } }
