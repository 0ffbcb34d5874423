# What the guards read of Auto Scaling. docs/guards.md explains each fact.
operations:
  TerminateInstanceInAutoScalingGroup:
    links: ["aws/ec2/{account}/{region}/instance/{instance-id}"]
    facts: { deletes_machines: { or: true } }
