{{- if and .Values.podDisruptionBudget.enabled (ne .Values.provider "none") }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "shardscaler.metadata" (dict "root" .) | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "shardscaler.selector" . | nindent 6 }}
{{- end }}
