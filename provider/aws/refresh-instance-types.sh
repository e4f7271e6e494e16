#!/usr/bin/env bash
# Usage: refresh-instance-types.sh REGION...
# Adds what EC2 offers in these regions to instance-types.txt, and corrects what is there.
# It needs the AWS CLI, and credentials that allow ec2:DescribeInstanceTypes.
set -euo pipefail
: "${1:?name at least one region, such as us-east-1}"
list=$(dirname "$0")/instance-types.txt
# EC2 counts a fraction of a GPU as none, but its node offers one.
gpus='sum(GpuInfo.Gpus[].max([Count, `1`]) || `[]`)'
figures="InstanceTypes[].[InstanceType, VCpuInfo.DefaultVCpus, MemoryInfo.SizeInMiB, $gpus, ProcessorInfo.SupportedArchitectures[0]]"

fresh=$(for region; do
	aws ec2 describe-instance-types --region "$region" --query "$figures" --output text || exit
done | awk '{ print $1, $2, $3, $4, ($5 ~ /^arm64/ ? "arm64" : "amd64") }')
heading=$(grep '^#' "$list")
rows=$(printf '%s\n' "$fresh" | cat - "$list" | awk '/^[^#]/ && !seen[$1]++' | LC_ALL=C sort)
printf '%s\n' "$heading" "$rows" >"$list"
