{{- with .Values.config }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "shardscaler.metadata" (dict "root" $ "name" "shardscaler-config") | nindent 2 }}
data:
  config.yaml: | {{- toYaml . | nindent 4 }}
{{- end }}

{{- with .Values.expanderPriorities }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "shardscaler.metadata" (dict "root" $ "name" "cluster-autoscaler-priority-expander") | nindent 2 }}
data:
  priorities: |
    {{- range $priority, $patterns := . }}
    {{ $priority }}: {{ toJson $patterns }}
    {{- end }}
{{- end }}

{{- with (include "shardscaler.provider" . | fromYaml).file }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "shardscaler.metadata" (dict "root" $ "name" (print (include "shardscaler.name" $) "-cloud")) | nindent 2 }}
data:
  config.yaml: | {{- toYaml . | nindent 4 }}
{{- end }}
