{{/*
Both Secrets are generated once, and then copied from the cluster. They outlive an uninstall, as the
database does: its password and the key of its sealed connections are among them.
`helm template` and Argo CD cannot see the cluster, and generate new ones every time. Theirs are immutable,
so that the cluster refuses those and keeps the first.
*/}}
{{- $isBlind := not (lookup "v1" "Secret" .Release.Namespace "") }}
{{- if not .Values.secrets.existingSecret }}
{{- $old := (lookup "v1" "Secret" .Release.Namespace (include "natvocab.secret" .)).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "natvocab.metadata" (list . "secrets") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
immutable: {{ $isBlind }}
data:
  {{- range list "admin-token" "service-token" "connections-key" "postgresql-password" "redis-password" }}
  {{ . }}: {{ get $old . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}

{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (include "natvocab.tlsSecret" .)).data }}
{{- if not $data }}
{{- /* localhost is for `kubectl port-forward`. */}}
{{- $names := list "localhost" }}
{{- range concat (keys .Values.parts | sortAlpha) (list "postgresql" "redis") }}
{{- $host := include "natvocab.host" (list $ .) }}
{{- $names = concat $names (list $host (printf "%s.cluster.local" $host) (trimSuffix ".svc" $host) (splitList "." $host | first)) }}
{{- end }}
{{- /* The authority's key is kept nowhere. The client's certificate has no name that a server could use. */}}
{{- $authority := genCA "natvocab authority" 3650 }}
{{- $server := genSignedCert "natvocab server" (list "127.0.0.1") $names 3650 $authority }}
{{- $client := genSignedCert "natvocab client" nil nil 3650 $authority }}
{{- $data = dict
  "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $server.Cert) "tls.key" (b64enc $server.Key)
  "client.crt" (b64enc $client.Cert) "client.key" (b64enc $client.Key)
}}
{{- end }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "natvocab.metadata" (list . "tls") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
immutable: {{ $isBlind }}
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
