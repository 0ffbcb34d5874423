resources:
  state-machine:
    fields:
      definition: { same: [json] }
      roleArn: { show: true }
      type: { show: true }

operations:
  # It makes a version only with `publish`.
  UpdateStateMachine: { never: null, resets: false }
