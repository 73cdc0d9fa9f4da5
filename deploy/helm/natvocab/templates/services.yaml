{{- range $name, $part := include "natvocab.parts" . | fromYaml }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "natvocab.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- if ne $name "gateway" }}
  # The name gives every pod's address, and a gRPC client takes turns. Behind one address it would keep to one pod.
  clusterIP: None
  {{- end }}
  selector:
    {{- include "natvocab.selector" (list $ $name) | nindent 4 }}
  ports:
    {{- with $part.port }}
    {{- $plain := eq $name "gateway" | ternary "http" "kubernetes.io/h2c" }}
    - {name: api, port: {{ . }}, appProtocol: {{ ternary "https" $plain $.Values.tls.enabled }}}
    {{- end }}
    - {name: metrics, port: 9090}
{{- end }}
