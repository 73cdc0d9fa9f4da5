{{- $bundled := not .Values.postgresql.existingSecret }}
{{- $plaintext := ternary dict (dict "NATVOCAB_PLAINTEXT" "true") .Values.tls.enabled }}
{{- $pod := include "natvocab.pod" (dict
  "root" . "name" "migrate" "calls" (list "postgresql") "tls" (and $bundled .Values.tls.enabled)
  "settings" (mergeOverwrite (dict "env" $plaintext) (deepCopy .Values.common) (deepCopy .Values.migration))
  "container" (dict "image" (include "natvocab.image" (list . "migrate")) "args" (list "migrate"))
) }}
{{- $metadata := include "natvocab.metadata" (list . "migrate") | fromYaml }}
{{- if $bundled }}
{{- /* A hook would wait for a database that comes after it. A Job cannot be changed, so its name follows its pod. */}}
{{- $_ := set $metadata "name" (printf "%s-%s" $metadata.name (sha256sum $pod | trunc 8)) }}
{{- else }}
{{- /* If this fails, the upgrade stops before it has replaced any pod. */}}
{{- $_ := set $metadata "annotations" (dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded") }}
{{- end }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  template:
    {{- $pod | nindent 4 }}
