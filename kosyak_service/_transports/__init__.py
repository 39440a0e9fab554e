"""The network: each transport turns a request into bytes for the service, within its limits."""
