{{- range $name, $part := .Values.parts }}
{{- if dig "ingress" "host" "" $part }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "natvocab.metadata" (list $ $name) | nindent 2 }}
  annotations: {{ toJson $part.ingress.annotations }}
spec:
  {{- with $part.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  # Always, since requests carry tokens. Without a Secret, the controller shows its default certificate.
  tls:
    - hosts: [{{ quote $part.ingress.host }}]
      {{- with $part.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $part.ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "natvocab.name" $ }}-{{ $name }}, port: {name: api}}
{{- end }}
{{- end }}
