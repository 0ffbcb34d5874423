# The quotas that the clouds publish, keyed as each cloud keys them. The first match applies.
# An entry has the form of one under `limits`. Yours under `quotas.custom` come before these.

# https://docs.aws.amazon.com/ec2/latest/devguide/ec2-api-throttling.html
# Lists with no filter and no paging get half of this; noopgate learns that from the throttles.
- name: EC2 reads
  match: { provider: aws, service: ec2, kind: [read, poll] }
  per: [account, region, operation]
  rate: 20/s
  burst: 100
- name: EC2 writes
  match: { provider: aws, service: ec2 }
  per: [account, region, operation]
  rate: 5/s
  burst: 50

# https://docs.aws.amazon.com/Route53/latest/DeveloperGuide/throttling-api-requests.html
- name: Route 53
  match: { provider: aws, service: route53 }
  per: [account]
  rate: 10/s
  burst: 50

# Google counts by the minute, so a large burst on top of the rate would overrun the count.
# https://cloud.google.com/kubernetes-engine/quotas
- name: GKE
  match: { provider: gcp, service: container }
  per: [account]
  rate: 3000/m

# https://cloud.google.com/compute/docs/api-rate-limits
- name: Compute Engine reads
  match: { provider: gcp, service: compute, kind: read }
  per: [account, region]
  rate: 1500/m
- name: Compute Engine writes
  match: { provider: gcp, service: compute, kind: write }
  per: [account, region]
  rate: 1500/m

# https://learn.microsoft.com/azure/aks/quotas-skus-regions
- name: AKS updates
  match: { provider: azure, operation: [managedCluster.put, agentPool.put] }
  per: [resource]
  rate: 1/m
  burst: 20
- name: AKS cluster reads
  match: { provider: azure, operation: managedCluster.get }
  per: [resource]
  rate: 1/s
  burst: 60

# Azure counts each principal apart. Tokens are not read, so a subscription's callers count as one.
# https://learn.microsoft.com/azure/azure-resource-manager/management/request-limits-and-throttling
- name: Resource Manager reads
  match: { provider: azure, kind: [read, poll] }
  per: [account]
  rate: 25/s
  burst: 250
- name: Resource Manager deletes
  match: { provider: azure, kind: delete }
  per: [account]
  rate: 10/s
  burst: 200
- name: Resource Manager writes
  match: { provider: azure, kind: write }
  per: [account]
  rate: 10/s
  burst: 200

# https://github.com/digitalocean/openapi/blob/main/specification/description.yml
# The burst keeps a minute's calls under the second limit, 250 a minute.
- name: DigitalOcean
  match: { provider: digitalocean }
  per: [account]
  rate: 5000/h
  burst: 165

# https://docs.hetzner.cloud/reference/cloud
- name: Hetzner
  match: { provider: hetzner }
  per: [account]
  rate: 3600/h
  burst: 3600
