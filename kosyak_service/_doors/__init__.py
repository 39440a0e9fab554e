"""The network: each door turns a request into bytes for the service, within its limits."""
