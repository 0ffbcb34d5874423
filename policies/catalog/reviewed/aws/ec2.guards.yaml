# What the guards read of instances and volumes. docs/contributing/catalog.md explains each fact.
resources:
  instance:
    facts:
      name: { at: tagSet, tag: [Name] }
      created: launchTime
      # An interrupted Spot Instance is shutting down, stopping or stopped.
      phase:
        at: instanceState.name
        map:
          pending: starting
          running: running
          stopping: leaving
          stopped: stopped
          shutting-down: leaving
          terminated: leaving
      cluster:
        at: tagSet
        tag:
          - eks:cluster-name
          - aws:eks:cluster-name
          - kubernetes.io/cluster/*
          - sigs.k8s.io/cluster-api-provider-aws/cluster/*
          - KubernetesCluster
  volume:
    role: data
    facts: { name: { at: tagSet, tag: [Name] } }

operations:
  # The fact is there even when the ids cannot be read.
  TerminateInstances:
    facts: { deletes_machines: { or: true } }
