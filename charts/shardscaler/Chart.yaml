apiVersion: v2
name: shardscaler
description: A Kubernetes node autoscaler that runs as several active replicas
type: application
# A release replaces both versions with its tag's.
version: 0.0.0-dev
appVersion: dev
home: https://github.com/shardscaler/shardscaler
keywords: [autoscaler, cluster-autoscaler]
