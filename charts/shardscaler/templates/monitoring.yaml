{{- with .Values.podMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "shardscaler.metadata" (dict "root" $ "labels" .labels) | nindent 2 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "shardscaler.selector" $ | nindent 6 }}
  podMetricsEndpoints:
  - {port: http, path: /metrics, interval: {{ .interval }}}
{{- end }}
{{- end }}

{{- with .Values.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "shardscaler.metadata" (dict "root" $ "labels" .labels) | nindent 2 }}
spec: {{- $.Files.Get "alerts/rules.yaml" | nindent 2 }}
{{- end }}
{{- end }}

{{- with $dashboards := .Values.dashboards }}
{{- if .enabled }}
{{- range $path, $_ := $.Files.Glob "dashboards/*.json" }}
{{- $name := print (include "shardscaler.name" $) "-dashboard-" (base $path | trimSuffix ".json") }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "shardscaler.metadata" (dict "root" $ "name" $name "labels" $dashboards.labels) | nindent 2 }}
  {{- with $dashboards.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- /* Grafana's sidecar puts the keys of all ConfigMaps in one folder. */}}
  shardscaler-{{ base $path }}: | {{- $.Files.Get $path | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
