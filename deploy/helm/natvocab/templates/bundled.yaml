{{/* PostgreSQL and Redis for a trial, from their official images: one pod each, and no backups. */}}
{{- define "natvocab.postgresql" -}}
claim: /var/lib/postgresql/data
secrets: {POSTGRES_PASSWORD: postgresql-password}
settings:
  env: {POSTGRES_USER: natvocab, PGDATA: /var/lib/postgresql/data/natvocab}
  mounts:
    socket: {path: /var/run/postgresql, writable: true, volume: {emptyDir: {}}}
    shared-memory: {path: /dev/shm, writable: true, volume: {emptyDir: {medium: Memory}}}
container:
  args:
    - postgres
    {{- if .Values.tls.enabled }}
    - --ssl=on
    - --ssl-cert-file=/tls/tls.crt
    - --ssl-key-file=/tls/tls.key
    {{- end }}
  ports: [{name: api, containerPort: 5432}]
  readinessProbe: {tcpSocket: {port: api}, periodSeconds: 5}
{{- end }}

{{/* Redis holds nothing that matters, so it saves nothing. Its password stays out of the process list. */}}
{{- define "natvocab.redis" -}}
secrets: {REDISCLI_AUTH: redis-password}
settings: {}
container:
  command:
    - sh
    - -c
    - |
      exec redis-server - <<EOF
      requirepass $REDISCLI_AUTH
      bind 0.0.0.0
      unixsocket /tmp/redis.sock
      save ""
      {{- if .Values.tls.enabled }}
      port 0
      tls-port 6379
      tls-cert-file /tls/tls.crt
      tls-key-file /tls/tls.key
      tls-auth-clients no
      {{- end }}
      EOF
  ports: [{name: api, containerPort: 6379}]
  readinessProbe: {exec: {command: [redis-cli, -e, -s, /tmp/redis.sock, ping]}, periodSeconds: 5, timeoutSeconds: 5}
{{- end }}

{{- range $name, $values := pick .Values "postgresql" "redis" }}
{{- if not $values.existingSecret }}
{{- $pod := merge (include (print "natvocab." $name) $ | fromYaml) (dict
  "root" $ "name" $name "calls" list "tls" $.Values.tls.enabled "container" (dict "image" $values.image)
  "settings" (merge
    (dict "resources" $values.resources "podSecurityContext" (dict "runAsUser" 999 "runAsGroup" 999 "fsGroup" 999))
    (pick $.Values.common "nodeSelector" "tolerations" "priorityClassName" "podAnnotations")
  )
) }}
---
apiVersion: apps/v1
kind: {{ $pod.claim | empty | ternary "Deployment" "StatefulSet" }}
metadata:
  {{- include "natvocab.metadata" (list $ $name) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "natvocab.selector" (list $ $name) | nindent 6 }}
  template:
    {{- include "natvocab.pod" $pod | nindent 4 }}
  {{- if $pod.claim }}
  serviceName: {{ include "natvocab.name" $ }}-{{ $name }}
  # Kubernetes keeps the claim when the StatefulSet goes.
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: {{ $values.storage }}}
        {{- with $values.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- else }}
  # Two at once would be two queues.
  strategy: {type: Recreate}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "natvocab.metadata" (list $ $name) | nindent 2 }}
spec:
  selector:
    {{- include "natvocab.selector" (list $ $name) | nindent 4 }}
  ports:
    # Named as in the pod, which Amazon's network policies need. A mesh is told not to guess the protocol.
    - {name: api, port: {{ (first $pod.container.ports).containerPort }}, appProtocol: tcp}
{{- end }}
{{- end }}
