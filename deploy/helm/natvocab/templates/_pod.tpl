{{/*
Any pod of the chart, within the restricted pod security standard. Takes a dict:
  root, name   the root, and the component
  settings     as `common` in the values, with `resources`
  container    the container's own fields: its image, arguments, ports and probes
  calls        whom it calls, of which postgresql and redis matter here
  secrets      variables, with their keys in the release's Secret
  tls          whether it needs the certificate
  claim        where a StatefulSet's claim is mounted
*/}}
{{- define "natvocab.pod" -}}
{{- $root := .root -}}
{{- $settings := .settings -}}
metadata:
  labels:
    {{- include "natvocab.selector" (list $root .name) | nindent 4 }}
  {{- /* Otherwise the cluster autoscaler never removes a node that has one of these pods. */}}
  {{- $evictable := dict "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "tmp" }}
  annotations: {{ merge (dict) ($settings.podAnnotations | default dict) $evictable | toJson }}
spec:
  restartPolicy: {{ ternary "Never" "Always" (eq .name "migrate") }}
  automountServiceAccountToken: false
  # Or a Service named natvocab-health, in any release, would set NATVOCAB_HEALTH_PORT=tcp://...
  enableServiceLinks: false
  {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") "fsGroupChangePolicy" "OnRootMismatch" }}
  securityContext: {{ merge $restricted ($settings.podSecurityContext | default dict) | toJson }}
  {{- range $field := list "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
  {{- with get $settings $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- with $root.Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "natvocab.selector" (list $root .name) | nindent 10 }}
  containers:
    - name: {{ .name }}
      {{- toYaml .container | nindent 6 }}
      imagePullPolicy: {{ $root.Values.image.pullPolicy }}
      resources: {{ toJson $settings.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      {{- with $settings.envFromSecrets }}
      envFrom:
        {{- range . }}
        - secretRef: {name: {{ quote . }}}
        {{- end }}
      {{- end }}
      env:
        # Or numerical libraries start a thread for each of the node's cores.
        - name: OMP_NUM_THREADS
          valueFrom:
            resourceFieldRef: {resource: limits.cpu, divisor: "1"}
        {{- range $variable, $key := .secrets }}
        {{- include "natvocab.secretVariable" (list $variable (include "natvocab.secret" $root) $key) | nindent 8 }}
        {{- end }}
        {{- range $server := list "postgresql" "redis" }}
        {{- if has $server $.calls }}
        {{- include (printf "natvocab.%sEnv" $server) $root | nindent 8 }}
        {{- end }}
        {{- end }}
        {{- range $variable, $value := $settings.env }}
        - name: {{ $variable }}
          {{- /* As JSON, since a template would write the number 2000000 as 2e+06. */}}
          value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
        {{- end }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if .tls }}
        - {name: tls, mountPath: /tls, readOnly: true}
        {{- end }}
        {{- with .claim }}
        - {name: data, mountPath: {{ . }}}
        {{- end }}
        {{- range $name, $mount := $settings.mounts }}
        - {name: mount-{{ $name }}, mountPath: {{ quote $mount.path }}, readOnly: {{ not $mount.writable }}}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- if .tls }}
    - name: tls
      secret:
        secretName: {{ include "natvocab.tlsSecret" $root | quote }}
        # 0440: PostgreSQL refuses a key that everyone can read.
        defaultMode: 288
        items:
          {{- range list "ca.crt" "tls.crt" "tls.key" }}
          - {key: {{ . }}, path: {{ . }}}
          {{- end }}
    {{- end }}
    {{- range $name, $mount := $settings.mounts }}
    - name: mount-{{ $name }}
      {{- toYaml $mount.volume | nindent 6 }}
    {{- end }}
{{- end }}

{{/* Takes a list: the root, and a part's name. */}}
{{- define "natvocab.image" -}}
{{- $image := (first .).Values.image -}}
{{ ternary $image.cudaRepository $image.repository (eq (last .) "embedder") }}:{{ $image.tag | default (first .).Chart.AppVersion }}
{{- end }}
