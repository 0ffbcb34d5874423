apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: { name: shop }
spec:
  kubernetes: { version: 1.33.4 }
  provider:
    workers:
      - { name: web, machine: { type: n2-standard-4 }, maximum: 6 }
