# What the guards read of instances. docs/guards.md explains each fact.
resources:
  instance:
    facts:
      name: { at: tagSet, tag: [Name] }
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

operations:
  # The fact is there even when the ids cannot be read.
  TerminateInstances:
    facts: { deletes_machines: { or: true } }
