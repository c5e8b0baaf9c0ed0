"""The messages of the gRPC API, as scripts/generate-python makes them."""
