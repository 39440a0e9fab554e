"""What the operator can see: logs, metrics, traces and the audit line."""
