{{/* Faults that the schema could not explain as well. */}}
{{- if not .Values.provider }}
  {{- fail "set provider to aws, clusterapi, externalgrpc, mcm or sim" }}
{{- end }}
{{- if eq (include "shardscaler.stateNamespace" .) "kube-system" }}
  {{- fail "use a namespace other than kube-system: the replicas may write every ConfigMap and Lease in theirs" }}
{{- end }}
{{- if and .Values.workloadCluster.kubeconfigSecret (or .Values.config .Values.expanderPriorities) }}
  {{- fail "config and expanderPriorities are read in the workload cluster: set them on the release there" }}
{{- end }}
{{- if ne (empty (.Values.grpcExpander).url) (empty (.Values.grpcExpander).caSecret) }}
  {{- fail "set both grpcExpander.url and grpcExpander.caSecret, or neither" }}
{{- end }}
{{- if not (or .Values.serviceAccount.create .Values.serviceAccount.name) }}
  {{- fail "set serviceAccount.name, since serviceAccount.create is false" }}
{{- end }}
{{- $flags := .Files.Get "flags.yaml" | fromYaml }}
{{- $faults := list }}
{{- range $flag, $values := include "shardscaler.extraArgs" . | fromJson }}
  {{- $kind := get $flags (regexReplaceAll "-[0-9]+$" $flag "") }}
  {{- if and (kindIs "slice" $values) (empty $values) }}
  {{- else if not $kind }}
    {{- $faults = append $faults (printf "extraArgs.%s is no flag of shardscaler" $flag) }}
  {{- else if and (eq $kind "refused") $values }}
    {{- $faults = append $faults (printf "extraArgs.%s is not supported, and is not safe to ignore" $flag) }}
  {{- end }}
{{- end }}
{{- /* With provider none, nothing runs. */}}
{{- if and $faults (ne .Values.provider "none") (not .Values.image.otherFlags) }}
  {{- fail (print (join "; " $faults) ": see docs/reference/flags.md, or set image.otherFlags for an image of another version") }}
{{- end }}
