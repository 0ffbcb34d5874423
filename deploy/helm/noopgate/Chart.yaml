apiVersion: v2
name: noopgate
description: A forward proxy that stops infrastructure controllers from looping on cloud APIs, and holds their destructive changes
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [crossplane, terraform, proxy, rate-limit]
annotations:
  licenses: Apache-2.0
