"""How requests reach a server: over gRPC, or through the web front for a browser's link."""
