"""Protobuf bytes: what is stored, and the replies that are spliced from ready parts."""
