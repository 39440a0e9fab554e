apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kosyak
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: kosyak}
