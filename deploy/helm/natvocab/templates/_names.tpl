{{/*
What every name starts with. A Service's name must be a DNS label that starts with a letter, and a
StatefulSet's has at most 52 characters, so a release's name that does not fit is replaced.
*/}}
{{- define "natvocab.name" -}}
{{- if regexMatch "^[a-z][a-z0-9-]{0,39}$" .Release.Name -}}
{{ .Release.Name }}
{{- else -}}
natvocab-{{ sha256sum .Release.Name | trunc 10 }}
{{- end -}}
{{- end }}

{{/* These three take a list: the root, and a component. */}}
{{- define "natvocab.host" -}}
{{ include "natvocab.name" (first .) }}-{{ last . }}.{{ (first .).Release.Namespace }}.svc
{{- end }}

{{- define "natvocab.selector" -}}
app.kubernetes.io/name: natvocab
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "natvocab.metadata" -}}
{{- $root := first . -}}
name: {{ include "natvocab.name" $root }}-{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "natvocab.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
{{- end }}

{{- define "natvocab.secret" -}}
{{ .Values.secrets.existingSecret | default (printf "%s-secrets" (include "natvocab.name" .)) }}
{{- end }}

{{- define "natvocab.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (printf "%s-tls" (include "natvocab.name" .)) }}
{{- end }}
