# Apart from the server, so that rooflinectl can describe a node with no daemon running.
rooflined_library(to_proto
  SOURCES session_proto.cc to_proto.cc
  PUBLIC rooflined_sessions)

rooflined_library(rpc
  SOURCES
    job_service.cc node_service.cc rpc_server.cc session_request.cc session_service.cc
    unix_listener.cc user_server.cc
  PUBLIC rooflined_sessions
  PRIVATE rooflined_to_proto rooflined_stubs gRPC::grpc++_reflection)
