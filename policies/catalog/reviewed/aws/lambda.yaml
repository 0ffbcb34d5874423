wire:
  owners:
    function: [function]

resources:
  function-configuration:
    health: { at: LastUpdateStatus, settled: [Successful], failed: [Failed] }
    fields:
      LastUpdateStatus: { ignore: output }
      LastUpdateStatusReason: { ignore: output }
      LastUpdateStatusReasonCode: { ignore: output }
      Handler: { show: true }
      Role: { show: true }
      LayerArns: { same: [zero], show: true }
      ImageConfigResponse.Error: { ignore: output }
      VpcConfig.SecurityGroupIds: { show: true }
      VpcConfig.SubnetIds: { show: true }
  alias:
    fields:
      FunctionVersion: { only_if: '^\d+$', show: true }
      RoutingConfig: { default: {} }
  tags:
    id: "{+owner}/tags"
    tags: ""
    fields: &tags { "": { verbatim: true } }
  function-tags:
    id: function/{function-name}/tags
    spelling: { function-name: [arn_name] }
    tags: ""
    fields: *tags

operations:
  GetFunction:
    routes: ["GET /2015-03-31/functions/{function-name}"]
    shows:
      - { resource: function-configuration, at: Configuration }
      - { resource: function-concurrency, at: Concurrency }
      - { resource: function-tags, at: Tags }
    wire: { gather: { Configuration.LayerArns: Layers.Arn } }
  GetFunctionConfiguration:
    wire: { gather: { LayerArns: Layers.Arn } }
  UpdateFunctionConfiguration:
    # Each update also moves the function to the newest patch of its runtime.
    never: side_effect
    resets: false
    sets:
      Layers: LayerArns
      ImageConfig: ImageConfigResponse.ImageConfig
      LoggingConfig: { how: merge }
  ListTags:
    shows: [{ resource: tags, at: Tags }]
  TagResource:
    sets: { Tags: { to: "" } }
  UntagResource:
    sets: { "?tagKeys": { to: "" } }
