"""The contract as protobuf messages and a gRPC stub, generated from proto/ by `make proto`."""
