{{/* What a replica needs in the cluster that it scales, whatever its provider. */}}
{{- define "shardscaler.grants" }}
grants:
- rules:
  - {apiGroups: [""], resources: [namespaces, nodes], verbs: [get, list, watch]}
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers]
    verbs: [list, watch]
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceslices]
    verbs: [list, watch]
  # CapacityBuffers, and what they may refer to.
  - {apiGroups: [autoscaling.x-k8s.io], resources: [capacitybuffers], verbs: [list]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [capacitybuffers/status], verbs: [update]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list]}
  - {apiGroups: [""], resources: [podtemplates, replicationcontrollers], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get]}
  - {apiGroups: ["*"], resources: ["*/scale"], verbs: [get]}
  - {apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io, scheduling.volcano.sh], resources: [podgroups], verbs: [list, watch]}
  {{- if include "shardscaler.flagIsOn" (list . "capacity-quotas-enabled") }}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [capacityquotas], verbs: [list, watch]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [capacityquotas/status], verbs: [update]}
  {{- end }}
  {{- if include "shardscaler.flagIsOn" (list . "enable-provisioning-requests") }}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests], verbs: [list, watch, delete]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests/status], verbs: [update]}
  - {apiGroups: [""], resources: [podtemplates], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  {{- end }}
  # Cluster Autoscaler's Lease, in whatever namespace.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ get (include "shardscaler.extraArgs" . | fromJson) "leader-elect-resource-name" | default "cluster-autoscaler" | quote }}]
    verbs: [get, list]
  # Only to report settings that are in the wrong namespace.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-priority-expander, shardscaler-config]
    verbs: [list]

  # Deleting a Node is the only way to keep off a replacement that tolerates every taint.
  - {apiGroups: [""], resources: [nodes], verbs: [update, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  {{- if include "shardscaler.surges" . }}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, patch]}
  {{- end }}
- namespace: {{ quote .Release.Namespace }}
  rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create, update, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, delete]}
  # Deleting must outlast the last rule with prePull, or its DaemonSet would stay.
  - {apiGroups: [apps], resources: [daemonsets], verbs: [delete]}
  {{- if include "shardscaler.prePulls" . }}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [create, update]}
  {{- end }}
{{- end }}

{{- define "shardscaler.prePulls" }}
{{- if .Values.rbac.prePull }}true{{ end }}
{{- range (.Values.config).headroom }}{{ if .prePull }}true{{ end }}{{ end }}
{{- end }}

{{- define "shardscaler.surges" }}
{{- if .Values.rbac.surge }}true{{ end }}
{{- range (.Values.config).groups }}{{ if regexMatch "(?i)^(true|yes|on)$" (toString .surge) }}true{{ end }}{{ end }}
{{- include "shardscaler.flagIsOn" (list . "surge") }}
{{- end }}

{{- define "shardscaler.dryRun" }}
{{- include "shardscaler.flagIsOn" (list . "dry-run") }}
{{- end }}

{{/* It takes the root context and a flag's name. As in the binary, the last value of the flag wins. */}}
{{- define "shardscaler.flagIsOn" }}
{{- $prefix := print "--" (last .) "=" }}
{{- $on := false }}
{{- range include "shardscaler.args" (first .) | fromYamlArray }}
  {{- if hasPrefix $prefix . }}{{ $on = regexMatch "(?i)^(1|t|true)$" (trimPrefix $prefix .) }}{{ end }}
{{- end }}
{{- if $on }}true{{ end }}
{{- end }}
