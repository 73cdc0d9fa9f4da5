{{- range $name, $part := .Values.parts }}
{{- if dig "autoscaling" "enabled" false $part }}
{{- if gt (int $part.replicas) (int $part.autoscaling.maxReplicas) }}
{{- fail (printf "parts.%s.autoscaling.maxReplicas is less than its replicas. Raise it." $name) }}
{{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "natvocab.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "natvocab.name" $ }}-{{ $name }}}
  minReplicas: {{ $part.replicas }}
  maxReplicas: {{ $part.autoscaling.maxReplicas }}
  metrics:
    {{- if eq $name "worker" }}
    - type: External
      external:
        metric:
          name: natvocab_backlog_points
          selector:
            matchLabels: {release: {{ quote $.Release.Name }}}
        target: {type: AverageValue, averageValue: {{ int $part.autoscaling.target | quote }}}
    {{- else }}
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ int $part.autoscaling.target }}}
    {{- end }}
{{- end }}
{{- end }}
