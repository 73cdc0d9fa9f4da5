# A starting point for production. Put in your own registry, Secrets and host names.
image:
  repository: your-team/natvocab
  cudaRepository: your-team/natvocab-cuda

secrets: {existingSecret: natvocab-keys}
tls: {existingSecret: natvocab-certificate}
postgresql: {existingSecret: natvocab-database}
redis: {existingSecret: natvocab-queue}

parts:
  vocab:
    replicas: 2
    env: {NATVOCAB_BATCHES_IN_FLIGHT: 8}
  gateway:
    replicas: 2
    ingress: {host: labels.example.com, tlsSecret: labels-example-com}
  worker:
    replicas: 2
    autoscaling: {enabled: true}
  normalizer: {replicas: 2}
  clusterer: {replicas: 2}
  disambiguator: {replicas: 2}
  embedder:
    gpu: true
    images: ["s3://photos/{dataset}"]
    env: {NATVOCAB_CACHE: /features}
    mounts:
      features:
        path: /features
        writable: true
        volume: {persistentVolumeClaim: {claimName: natvocab-features}}

monitoring: {serviceMonitor: true, rules: true, dashboard: true}
