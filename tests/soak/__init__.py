"""Two replicas under load and a seeded schedule of faults. See docs/architecture.md."""
