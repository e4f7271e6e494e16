{{- if ne .Values.provider "none" }}
{{- $provider := include "shardscaler.provider" . | fromYaml }}
{{- $volumes := include "shardscaler.volumes" . | fromYaml }}
{{- $selector := include "shardscaler.selector" . | fromYaml }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "shardscaler.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ include "shardscaler.replicas" . }}
  serviceName: {{ include "shardscaler.name" . | quote }}
  # A replica without a node must not keep back the others, which could buy it one.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (dict) $selector (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- $checksum := dict "checksum/cloud-config" (toJson $provider.file | sha256sum) }}
        {{- merge $checksum (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "shardscaler.serviceAccount" . | quote }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key, $value := pick .Values "priorityClassName" "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- $affinity := deepCopy (.Values.affinity | default dict) }}
      {{- if eq .Values.provider "sim" }}
        {{- $affinity = merge $affinity (include "shardscaler.offSimulatedNodes" . | fromYaml) }}
      {{- end }}
      {{- with $affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
      {{- range .Values.topologySpreadConstraints }}
      {{- set (deepCopy .) "labelSelector" (.labelSelector | default (dict "matchLabels" $selector)) | list | toYaml | nindent 6 }}
      {{- end }}
      containers:
      - name: shardscaler
        {{- with .Values.image }}
        image: "{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}"
        imagePullPolicy: {{ .pullPolicy }}
        {{- end }}
        args: {{- include "shardscaler.args" . | trim | nindent 8 }}
        env:
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        # Go gets a megabyte for each mebibyte, which leaves 5% for what it does not count.
        - name: MEMORY_LIMIT_MIB
          valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}
        {{- if not (contains `"name":"GOMEMLIMIT"` (toJson .Values.extraEnv)) }}
        - {name: GOMEMLIMIT, value: "$(MEMORY_LIMIT_MIB)000000"}
        {{- end }}
        {{- with concat ($provider.env | default list) (.Values.extraEnv | default list) }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- with .Values.extraEnvFrom }}
        envFrom: {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - {name: http, containerPort: 8085}
        livenessProbe:
          httpGet: {path: /health-check, port: http}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          timeoutSeconds: 5
          periodSeconds: 5
        resources: {{- toYaml .Values.resources | nindent 10 }}
        securityContext: {{- toYaml .Values.securityContext | nindent 10 }}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        {{- range $name, $_ := $volumes }}
        - {name: {{ $name }}, mountPath: /etc/shardscaler/{{ $name }}, readOnly: true}
        {{- end }}
        {{- with .Values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
      {{- range $name, $source := $volumes }}
      {{- set $source "name" $name | list | toYaml | nindent 6 }}
      {{- end }}
      {{- with .Values.extraVolumes }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
{{- end }}
