# Apart from the server, so that rooflinectl can describe a node with no daemon running.
rooflined_library(to_proto
  SOURCES to_proto.cc
  PUBLIC rooflined_sampling rooflined_messages)

rooflined_library(rpc
  SOURCES job_service.cc node_service.cc rpc_server.cc unix_listener.cc user_server.cc
  PUBLIC rooflined_jobs
  PRIVATE rooflined_to_proto rooflined_stubs gRPC::grpc++_reflection)
