{{- if ne .Values.provider "none" }}
apiVersion: v1
kind: Service
metadata: {{- include "shardscaler.metadata" (dict "root" .) | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "shardscaler.selector" . | nindent 4 }}
  ports:
  - {name: http, port: 8085, targetPort: http}
{{- end }}
