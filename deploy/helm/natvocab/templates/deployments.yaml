{{- define "natvocab.server" -}}
image: {{ include "natvocab.image" (list .root .name) | quote }}
args: [serve, {{ .name }}]
ports:
  {{- with .part.port }}
  - {name: api, containerPort: {{ . }}}
  {{- end }}
  - {name: health, containerPort: 8081}
  - {name: metrics, containerPort: 9090}
startupProbe: {grpc: {port: 8081, service: liveness}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 150}
readinessProbe: {grpc: {port: 8081}, periodSeconds: 5, timeoutSeconds: 5}
livenessProbe: {grpc: {port: 8081, service: liveness}, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 6}
{{- end }}

{{- range $name, $part := include "natvocab.parts" . | fromYaml }}
{{- $settings := mergeOverwrite (dict "env" (include "natvocab.servingEnv" (list $ $name) | fromYaml)) (deepCopy $.Values.common) (deepCopy (get $.Values.parts $name)) }}
{{- if $settings.gpu }}
{{- $settings = merge $settings (dict "resources" (dict "limits" (dict "nvidia.com/gpu" 1)) "env" (dict "NATVOCAB_DEVICE" "cuda")) }}
{{- $_ := set $settings "tolerations" (append ($settings.tolerations | default list) (dict "key" "nvidia.com/gpu" "operator" "Exists")) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "natvocab.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- if not (dig "autoscaling" "enabled" false $settings) }}
  replicas: {{ $settings.replicas }}
  {{- end }}
  # Cluster DNS keeps an answer for up to 30 s. A pod stops only once every answer names its successor.
  minReadySeconds: 30
  # The default of ten minutes is short for a first pull of the embedder's image.
  progressDeadlineSeconds: 1800
  # A second embedder might wait for ever for the first one's GPU or volume.
  strategy:
    rollingUpdate: {{ eq $name "embedder" | ternary "{maxSurge: 0, maxUnavailable: 1}" "{maxSurge: 1, maxUnavailable: 0}" }}
  selector:
    matchLabels:
      {{- include "natvocab.selector" (list $ $name) | nindent 6 }}
  template:
    {{- include "natvocab.pod" (dict
      "root" $ "name" $name "settings" $settings "calls" $part.calls "tls" $.Values.tls.enabled
      "secrets" (merge (dict "NATVOCAB_SERVICE_TOKEN" "service-token") ($part.secrets | default dict))
      "container" (include "natvocab.server" (dict "root" $ "name" $name "part" $part) | fromYaml)
    ) | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "natvocab.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "natvocab.selector" (list $ $name) | nindent 6 }}
{{- end }}
