#!/bin/sh
# Prints rules.yaml. It is a copy because kustomize reads nothing outside a component's folder.
set -eu
cat <<HEAD
# Made from deploy/prometheus/alerts.yaml by "./rules.sh >rules.yaml". Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: spoolgate
  labels: {app.kubernetes.io/name: spoolgate}
spec:
HEAD
sed 's/^./  &/' "$(dirname "$0")/../../../prometheus/alerts.yaml"
