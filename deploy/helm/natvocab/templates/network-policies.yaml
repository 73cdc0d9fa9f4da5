{{- if .Values.networkPolicy.enabled }}
{{- $pods := include "natvocab.parts" . | fromYaml }}
{{- $parts := keys $pods }}
{{- $_ := set $pods "migrate" (dict "calls" (list "postgresql")) }}
{{- range $server := list "postgresql" "redis" }}
{{- if not (get $.Values $server).existingSecret }}
{{- $_ := set $pods $server (dict "calls" list) }}
{{- end }}
{{- end }}
{{- range $name, $pod := omit $pods "migrate" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "natvocab.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "natvocab.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $caller, $other := $pods }}
    {{- if has $name $other.calls }}
    - ports: [{port: api}]
      from:
        - podSelector:
            matchLabels:
              {{- include "natvocab.selector" (list $ $caller) | nindent 14 }}
    {{- end }}
    {{- end }}
    {{- if $pod.public }}
    - ports: [{port: api}]
      {{- with $.Values.networkPolicy.clients }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
    {{- if and (has $name $parts) $.Values.networkPolicy.scrapers }}
    - ports: [{port: metrics}]
      from: {{ toJson $.Values.networkPolicy.scrapers }}
    {{- end }}
{{- end }}
{{- end }}
