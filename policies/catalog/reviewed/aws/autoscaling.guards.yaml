# What the guards read of Auto Scaling. docs/contributing/catalog.md explains each fact.
resources:
  # The cluster autoscaler reads its groups, and never the instances that it terminates.
  auto-scaling-group:
    role: machine_group
    facts:
      cluster:
        at: Tags
        tag:
          - eks:cluster-name
          - aws:eks:cluster-name
          - kubernetes.io/cluster/*
          - KubernetesCluster
          - alpha.eksctl.io/cluster-name
      member_ids: { or: aws/ec2/*/instance }
      members:
        at: Instances
        each:
          name: InstanceId
          phase:
            at: LifecycleState
            map:
              InService: running
              Pending: starting
              Terminating: leaving
              "Terminating:Wait": leaving
              "Terminating:Proceed": leaving
              Terminated: leaving
            or: busy
          power: { at: HealthStatus, map: { Unhealthy: failed } }

operations:
  TerminateInstanceInAutoScalingGroup:
    links: ["aws/ec2/{account}/{region}/instance/{instance-id}"]
    facts: { deletes_machines: { or: true } }
