---
apiVersion: v1
items:
- apiVersion: v1
  data:
    password: bm90LWEtcmVhbC1wYXNzd29yZA==
  kind: Secret
  metadata:
    creationTimestamp: '2025-06-12T08:00:00Z'
    name: ledger
    namespace: shop
    resourceVersion: '4008'
    uid: 5d1c0a52-0000-4000-8000-000000000008
  type: Opaque
kind: SecretList
metadata:
  resourceVersion: '9000'
