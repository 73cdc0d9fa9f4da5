# docs/reference/servers.md explains these.
# The defaults make a trial: one replica of each part, and bundled servers.

image:
  # Where you pushed the images of deploy/Dockerfile and deploy/Dockerfile.cuda.
  repository: natvocab
  cudaRepository: natvocab-cuda
  # Empty for the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

secrets:
  # A Secret with admin-token, service-token and connections-key, and with postgresql-password and
  # redis-password for the bundled servers. Empty to have one generated, once.
  existingSecret: ""

tls:
  # Turn it off only under a mesh that encrypts.
  enabled: true
  # Whether the gRPC services demand a client certificate.
  mutual: false
  # A Secret with tls.crt, tls.key and ca.crt. Empty to have an authority and a certificate generated, once.
  existingSecret: ""

postgresql:
  # A Secret whose `key` is the URL of your database. Empty for the bundled server.
  existingSecret: ""
  key: url
  image: postgres:17
  storage: 10Gi
  storageClass: ""
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}

redis:
  # A Secret whose `key` is the URL of your Redis or Valkey. Empty for the bundled server.
  # For Sentinels it is redis+sentinel://:PASSWORD@HOST:26379,HOST:26379/MASTER. A Cluster cannot be used.
  existingSecret: ""
  key: url
  image: redis:8
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}

# For every part and the migration. A part may set any of these too: its maps are merged in, and its lists win.
common:
  # Variables, such as NATVOCAB_LOG_LEVEL: warning.
  env: {}
  # Secrets whose keys all become variables, such as AWS credentials.
  envFromSecrets: []
  # NAME: {path: /models, volume: {persistentVolumeClaim: {claimName: models}}, writable: false}
  mounts: {}
  podAnnotations: {}
  podSecurityContext: {runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
  serviceAccountName: ""
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# With `autoscaling`, a part has from `replicas` to `maxReplicas` pods. Its `target` is points of backlog for
# each worker, and for any other part a percentage of the CPU request.
parts:
  vocab:
    replicas: 1
    resources:
      requests: {cpu: 500m, memory: 640Mi}
      limits: {cpu: 2, memory: 2Gi}
    # Three, and one more during a rollout, fit PostgreSQL's default of 100 connections.
    autoscaling: {enabled: false, maxReplicas: 3, target: 80}
    # gRPC from outside the cluster.
    ingress: {host: "", className: "", annotations: {}, tlsSecret: ""}
  gateway:
    replicas: 1
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {cpu: 1, memory: 1Gi}
    autoscaling: {enabled: false, maxReplicas: 4, target: 80}
    # The console, HTTP and webhooks from outside the cluster.
    ingress: {host: "", className: "", annotations: {}, tlsSecret: ""}
  worker:
    replicas: 1
    resources:
      requests: {cpu: 100m, memory: 192Mi}
      limits: {cpu: 1, memory: 512Mi}
    autoscaling: {enabled: false, maxReplicas: 4, target: 100000}
  normalizer:
    replicas: 1
    resources:
      requests: {cpu: 100m, memory: 448Mi}
      limits: {cpu: 2, memory: 1Gi}
    autoscaling: {enabled: false, maxReplicas: 4, target: 80}
  clusterer:
    replicas: 1
    resources:
      requests: {cpu: 100m, memory: 448Mi}
      limits: {cpu: 2, memory: 1Gi}
    autoscaling: {enabled: false, maxReplicas: 4, target: 80}
  disambiguator:
    replicas: 1
    resources:
      requests: {cpu: 100m, memory: 448Mi}
      limits: {cpu: 2, memory: 1Gi}
    autoscaling: {enabled: false, maxReplicas: 4, target: 80}
  embedder:
    enabled: true
    replicas: 1
    gpu: false
    # Where images may be read from: a mounted folder, https://HOST/PATH, or s3://, gs:// or azure-blob://BUCKET/PREFIX.
    # A dataset reads its own part of one that ends in /{dataset}, and what `natvocab images add` grants it.
    # With none, it is not asked for suggestions.
    images: []
    resources:
      requests: {cpu: 250m, memory: 1Gi}
      limits: {cpu: 4, memory: 4Gi}

migration:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {cpu: 1, memory: 1Gi}

networkPolicy:
  enabled: true
  # Peers that may call vocab, the gateway and the embedder, which ask for a token. Empty for anyone.
  clients: []
  # Peers that may read the metrics, which ask for none.
  scrapers:
    - namespaceSelector: {}

# The first two need the Prometheus operator, and the last is for Grafana's sidecar.
monitoring:
  serviceMonitor: false
  rules: false
  dashboard: false
  # Those that your Prometheus selects by.
  labels: {}
