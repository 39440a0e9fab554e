apiVersion: v1
kind: Service
metadata:
  name: kosyak
spec:
  selector: {app.kubernetes.io/name: kosyak}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c}
    - {name: http, port: 8080, targetPort: http, appProtocol: http}
