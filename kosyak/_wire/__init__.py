"""Between the engine and protobuf, for the server and the SDK."""
