{{/*
How the parts are joined. What a part `calls` gives it its addresses and passwords, and opens the network
policies to it. `secrets` are variables, with their keys in the release's Secret. Users call the `public` parts.
*/}}
{{- define "natvocab.parts" -}}
vocab:
  port: 7070
  public: true
  calls: [postgresql, redis]
  secrets: {NATVOCAB_ADMIN_TOKEN: admin-token}
  {{- if and .Values.parts.embedder.enabled .Values.parts.embedder.images }}
  env: {NATVOCAB_SUGGEST: "true"}
  {{- end }}
normalizer: {port: 7071, calls: [vocab]}
clusterer: {port: 7072, calls: [vocab]}
disambiguator: {port: 7073, calls: [vocab]}
gateway:
  port: 7074
  public: true
  calls: [vocab]
  secrets: {NATVOCAB_CONNECTIONS_KEY: connections-key}
  {{- with .Values.parts.gateway.ingress.host }}
  env: {NATVOCAB_CONSOLE_URL: "https://{{ . }}"}
  {{- end }}
worker:
  calls: [redis, vocab, normalizer, clusterer, disambiguator]
{{- if .Values.parts.embedder.enabled }}
embedder:
  port: 7075
  public: true
  calls: [redis, vocab, gateway]
  {{- with .Values.parts.embedder.images }}
  env: {NATVOCAB_IMAGES: {{ join " " . | quote }}}
  {{- end }}
{{- end }}
{{- end }}

{{/* The variables of a process that serves. Takes a list: the root, and a part's name. */}}
{{- define "natvocab.servingEnv" -}}
{{- $root := first . -}}
{{- $parts := include "natvocab.parts" $root | fromYaml -}}
{{- $part := get $parts (last .) -}}
NATVOCAB_HOST: 0.0.0.0
NATVOCAB_HEALTH_PORT: "8081"
NATVOCAB_METRICS_PORT: "9090"
{{- with $part.port }}
NATVOCAB_PORT: {{ quote . }}
# For proxies and DNS to drop a pod that stops.
NATVOCAB_DRAIN_SECONDS: "5"
{{- end }}
{{- range $callee := $part.calls }}
{{- with get $parts $callee }}
NATVOCAB_{{ upper $callee }}_ADDRESS: {{ include "natvocab.host" (list $root $callee) }}:{{ .port }}
{{- end }}
{{- end }}
{{- if $root.Values.tls.enabled }}
NATVOCAB_TLS_CERT: /tls/tls.crt
NATVOCAB_TLS_KEY: /tls/tls.key
NATVOCAB_TLS_CA: /tls/ca.crt
{{- if $root.Values.tls.mutual }}
NATVOCAB_MUTUAL_TLS: "true"
{{- end }}
{{- else }}
NATVOCAB_PLAINTEXT: "true"
{{- end }}
{{- with $part.env }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Takes a list: a variable, a Secret and its key. */}}
{{- define "natvocab.secretVariable" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 | quote }}}
{{- end }}

{{- define "natvocab.postgresqlEnv" -}}
{{- if .Values.postgresql.existingSecret -}}
{{ include "natvocab.secretVariable" (list "NATVOCAB_DATABASE" .Values.postgresql.existingSecret .Values.postgresql.key) }}
{{- else -}}
{{ include "natvocab.secretVariable" (list "PGPASSWORD" (include "natvocab.secret" .) "postgresql-password") }}
- name: NATVOCAB_DATABASE
  value: postgresql://natvocab@{{ include "natvocab.host" (list . "postgresql") }}:5432/natvocab
    {{- if .Values.tls.enabled }}?sslmode=verify-full&sslrootcert=/tls/ca.crt{{ end }}
{{- end -}}
{{- end }}

{{- define "natvocab.redisEnv" -}}
{{- if .Values.redis.existingSecret -}}
{{ include "natvocab.secretVariable" (list "NATVOCAB_REDIS" .Values.redis.existingSecret .Values.redis.key) }}
{{- else -}}
{{ include "natvocab.secretVariable" (list "REDIS_PASSWORD" (include "natvocab.secret" .) "redis-password") }}
- name: NATVOCAB_REDIS
  value: {{ ternary "rediss" "redis" .Values.tls.enabled }}://:$(REDIS_PASSWORD)@{{ include "natvocab.host" (list . "redis") }}:6379/0
    {{- if .Values.tls.enabled }}?ssl_ca_certs=/tls/ca.crt{{ end }}
{{- end -}}
{{- end }}
