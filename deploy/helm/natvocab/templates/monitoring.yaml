{{- $metadata := include "natvocab.metadata" (list . "monitoring") | fromYaml }}
{{- $_ := merge $metadata.labels .Values.monitoring.labels }}

{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: natvocab
      app.kubernetes.io/instance: {{ quote .Release.Name }}
  endpoints:
    - port: metrics
      interval: 15s
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_service_label_app_kubernetes_io_component], targetLabel: component}
        - {action: replace, sourceLabels: [__meta_kubernetes_service_label_app_kubernetes_io_instance], targetLabel: release}
{{- end }}

{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}

{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "natvocab.metadata" (list . "dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  natvocab.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
