{{/* The permissions, probes and mounts are made for these flags, so extraArgs may not change them. */}}
{{- define "shardscaler.ownFlags" -}}
cloud-provider: {{ .Values.provider }}
namespace: {{ include "shardscaler.stateNamespace" . | quote }}
state-namespace: {{ include "shardscaler.stateNamespace" . | quote }}
leader-elect-resource-namespace: {{ quote .Values.clusterAutoscalerNamespace }}
kubeconfig: {{ if .Values.workloadCluster.kubeconfigSecret }}/etc/shardscaler/workload/kubeconfig{{ end }}
address: ":8085"
expose-status-page: {{ if (.Values.statusPage).expose }}true{{ end }}
shards: {{ int .Values.shardCount }}
{{- end }}

{{/* The binary reads an underscore in a flag's name as a dash. */}}
{{- define "shardscaler.extraArgs" }}
{{- $args := dict }}
{{- range $flag, $values := .Values.extraArgs }}
  {{- if kindIs "invalid" $values }}
    {{- /* Cluster Autoscaler's chart takes that for true, and Helm for a removal. */}}
    {{- fail (printf "give extraArgs.%s a value, such as true, or [] to leave the flag out" $flag) }}
  {{- end }}
  {{- $_ := set $args (replace "_" "-" $flag) $values }}
{{- end }}
{{- toJson $args }}
{{- end }}

{{- define "shardscaler.args" }}
{{- $own := include "shardscaler.ownFlags" . | fromYaml }}
{{- range $flag, $value := $own }}
  {{- if $value }}
- {{ print "--" $flag "=" $value | quote }}
  {{- end }}
{{- end }}
{{- range (include "shardscaler.provider" . | fromYaml).args }}
- {{ quote . }}
{{- end }}
{{- with (.Values.grpcExpander).url }}
- {{ print "--grpc-expander-url=" . | quote }}
- --grpc-expander-cert=/etc/shardscaler/expander/ca.crt
{{- end }}
{{- range $flag, $values := include "shardscaler.extraArgs" . | fromJson }}
  {{- /* Cluster Autoscaler's chart repeats a flag as name_1, name_2. */}}
  {{- $flag = regexReplaceAll "-[0-9]+$" $flag "" }}
  {{- if hasKey $own $flag }}
    {{- fail (printf "remove extraArgs.%s: the chart sets that flag from its other values" $flag) }}
  {{- end }}
  {{- if and (eq $flag "leader-elect") (ne (lower (toString $values)) "true") }}
    {{- fail "remove extraArgs.leader-elect: replicas share the work through Leases, and one alone may do so too" }}
  {{- end }}
  {{- range ternary $values (list $values) (kindIs "slice" $values) }}
    {{- /* JSON spells a large number out, where print would give it an exponent. */}}
- {{ print "--" $flag "=" (ternary . (toJson .) (kindIs "string" .)) | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The volumes to mount under /etc/shardscaler, by name. */}}
{{- define "shardscaler.volumes" }}
{{- $provider := include "shardscaler.provider" . | fromYaml }}
{{- if $provider.file }}
cloud: {configMap: {name: "{{ include "shardscaler.name" . }}-cloud"}}
{{- end }}
{{- with $provider.secret }}
provider: {secret: {secretName: {{ quote . }}}}
{{- end }}
{{- with (.Values.grpcExpander).caSecret }}
expander: {secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
{{- end }}
{{- with .Values.workloadCluster.kubeconfigSecret }}
workload: {secret: {secretName: {{ quote . }}}}
{{- end }}
{{- end }}

{{/* Nothing really runs on a simulated node. */}}
{{- define "shardscaler.offSimulatedNodes" }}
nodeAffinity:
  requiredDuringSchedulingIgnoredDuringExecution:
    nodeSelectorTerms:
    - matchExpressions: [{key: shardscaler.dev/sim-group, operator: DoesNotExist}]
{{- end }}

{{- define "shardscaler.replicas" }}
{{- if kindIs "invalid" .Values.replicaCount }}
  {{- lookup "apps/v1" "StatefulSet" .Release.Namespace (include "shardscaler.name" .) | dig "spec" "replicas" 3 }}
{{- else }}
  {{- int .Values.replicaCount }}
{{- end }}
{{- end }}
