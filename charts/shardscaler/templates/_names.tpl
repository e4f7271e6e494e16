{{/* A StatefulSet's name must leave room for a revision's hash in a label. */}}
{{- define "shardscaler.name" -}}
{{ ternary .Release.Name (print .Release.Name "-shardscaler") (contains "shardscaler" .Release.Name) | replace "." "-" | trunc 52 | trimAll "-" }}
{{- end }}

{{/* For objects outside the release's namespace, where releases of one name could collide. */}}
{{- define "shardscaler.qualifiedName" -}}
{{ include "shardscaler.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "shardscaler.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "shardscaler.name" .) }}
{{- end }}

{{- define "shardscaler.selector" -}}
app.kubernetes.io/name: shardscaler
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "shardscaler.labels" -}}
{{ include "shardscaler.selector" . }}
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes root, and optionally name and labels. */}}
{{- define "shardscaler.metadata" -}}
name: {{ .name | default (include "shardscaler.name" .root) | quote }}
namespace: {{ quote .root.Release.Namespace }}
labels: {{- merge (include "shardscaler.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- end }}

{{/* The namespace of the state and the live configuration, in the cluster that is scaled. */}}
{{- define "shardscaler.stateNamespace" -}}
{{ if .Values.workloadCluster.kubeconfigSecret }}{{ .Values.workloadCluster.namespace }}{{ else }}{{ .Release.Namespace }}{{ end }}
{{- end }}
