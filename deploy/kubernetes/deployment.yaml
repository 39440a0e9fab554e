# Replicas on a PostgreSQL that you provide. Needs the Secret "kosyak": see docs/operations.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kosyak
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: kosyak}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kosyak}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # Or Services would add variables such as KOSYAK_PORT among the server's own settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: kosyak}
      containers:
        - name: kosyak
          image: kosyak:0.4.0 # Replace it with the name that you pushed.
          env:
            - name: KOSYAK_API_KEY
              valueFrom:
                secretKeyRef: {name: kosyak, key: api-key}
            - name: KOSYAK_STORE
              valueFrom:
                secretKeyRef: {name: kosyak, key: store}
            - name: KOSYAK_METRICS
              value: "[::]:9464"
            # The addresses or networks of your Ingress or Gateway, with spaces between them.
            - name: KOSYAK_TRUSTED_PROXY
              value: ""
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9464}
          # A server that is migrating its store is alive already.
          startupProbe:
            grpc: {port: 50051, service: liveness}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          # The empty service name follows the store.
          readinessProbe:
            grpc: {port: 50051}
            periodSeconds: 5
            timeoutSeconds: 3
          # This one does not, since a restart cannot bring a database back.
          livenessProbe:
            grpc: {port: 50051, service: liveness}
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Lets the Service stop sending new connections before the server stops.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
