resources:
  state-machine:
    fields:
      definition: { same: [json] }
      roleArn: { show: true }
      type: { show: true }

operations:
  UpdateStateMachine: { resets: false }
