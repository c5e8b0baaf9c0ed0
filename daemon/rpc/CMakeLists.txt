# These two are apart from the server, because rooflinectl needs them too.
rooflined_library(to_proto
  SOURCES session_proto.cc to_proto.cc
  PUBLIC rooflined_sessions)

rooflined_library(credential
  SOURCES credential.cc
  PUBLIC rooflined_host
  PRIVATE PkgConfig::munge)

rooflined_library(rpc
  SOURCES
    gate.cc job_service.cc key_pair.cc node_service.cc rpc_server.cc server_setup.cc session_request.cc
    session_service.cc tcp_listener.cc tcp_server.cc unix_listener.cc user_server.cc
  PUBLIC rooflined_sessions
  PRIVATE rooflined_credential rooflined_to_proto rooflined_stubs gRPC::grpc++_reflection OpenSSL::Crypto)
