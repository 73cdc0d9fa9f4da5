# The suite on one machine. It needs five secrets in deploy/.env; docs/reference/servers.md makes them.
#   docker compose --file deploy/compose.yaml up --build --wait
name: natvocab

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: ["/tmp:exec,mode=1777"]

x-part: &part
  <<: *confined
  build: {context: .., dockerfile: deploy/Dockerfile}
  stop_grace_period: 30s
  depends_on:
    vocab: {condition: service_healthy}
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - |
        import grpc
        from grpc_health.v1 import health_pb2 as pb, health_pb2_grpc as rpc
        stub = rpc.HealthStub(grpc.insecure_channel("127.0.0.1:8081", [("grpc.enable_http_proxy", 0)]))
        assert stub.Check(pb.HealthCheckRequest()).status == pb.HealthCheckResponse.SERVING
    interval: 15s
    start_period: 2m

x-serving: &serving
  NATVOCAB_HOST: 0.0.0.0
  NATVOCAB_HEALTH_PORT: 8081
  NATVOCAB_SERVICE_TOKEN: ${NATVOCAB_SERVICE_TOKEN:?see docs/reference/servers.md}
  # Calls stay on this machine: in the containers' own network, and on loopback.
  NATVOCAB_PLAINTEXT: "true"

x-vocab: &vocab
  NATVOCAB_VOCAB_ADDRESS: vocab:7070

x-redis: &redis
  NATVOCAB_REDIS: redis://:${REDIS_PASSWORD:?see docs/reference/servers.md}@redis:6379/0

services:
  # It migrates the database when it starts.
  vocab:
    <<: *part
    command: [serve, vocab]
    depends_on:
      postgresql: {condition: service_healthy}
      redis: {condition: service_started}
    environment:
      <<: [*serving, *redis]
      NATVOCAB_ADMIN_TOKEN: ${NATVOCAB_ADMIN_TOKEN:?see docs/reference/servers.md}
      NATVOCAB_DATABASE: postgresql://natvocab@postgresql:5432/natvocab
      NATVOCAB_SUGGEST: ${NATVOCAB_SUGGEST:-false}
      PGPASSWORD: ${POSTGRES_PASSWORD:?see docs/reference/servers.md}
    ports: ["127.0.0.1:7070:7070"]

  normalizer:
    <<: *part
    command: [serve, normalizer]
    environment:
      <<: [*serving, *vocab]

  clusterer:
    <<: *part
    command: [serve, clusterer]
    environment:
      <<: [*serving, *vocab]

  disambiguator:
    <<: *part
    command: [serve, disambiguator]
    environment:
      <<: [*serving, *vocab]

  worker:
    <<: *part
    command: [serve, worker]
    environment:
      <<: [*serving, *vocab, *redis]
      NATVOCAB_NORMALIZER_ADDRESS: normalizer:7071
      NATVOCAB_CLUSTERER_ADDRESS: clusterer:7072
      NATVOCAB_DISAMBIGUATOR_ADDRESS: disambiguator:7073

  gateway:
    <<: *part
    command: [serve, gateway]
    environment:
      <<: [*serving, *vocab]
      NATVOCAB_CONNECTIONS_KEY: ${NATVOCAB_CONNECTIONS_KEY:?see docs/reference/servers.md}
      NATVOCAB_PLATFORM_HOSTS:
    volumes: &photos
      - ${PHOTOS:-photos}:/photos:ro
    ports: ["127.0.0.1:7074:7074"]

  embedder:
    <<: *part
    profiles: [vision]
    build:
      context: ..
      dockerfile: deploy/Dockerfile.cuda
      additional_contexts: {slim: "service:vocab"}
      args: {SLIM: slim}
    command: [serve, embedder]
    environment:
      <<: [*serving, *vocab, *redis]
      NATVOCAB_GATEWAY_ADDRESS: gateway:7074
      NATVOCAB_IMAGES: /photos
    volumes: *photos
    ports: ["127.0.0.1:7075:7075"]

  postgresql:
    <<: *confined
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_USER: natvocab
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/reference/servers.md}
    tmpfs: ["/tmp:mode=1777", "/var/run/postgresql:mode=1777"]
    shm_size: 256m
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, natvocab]
      interval: 5s
      start_period: 1m

  # It holds nothing that matters, so it saves nothing. Its password stays out of the process list.
  redis:
    <<: *confined
    image: redis:8
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?see docs/reference/servers.md}
    command:
      - sh
      - -c
      - |
        exec redis-server - <<EOF
        requirepass $$REDISCLI_AUTH
        bind 0.0.0.0
        save ""
        EOF

volumes:
  database:
  # Empty, for when PHOTOS names no folder.
  photos:
