// Calls any method of a whole simulated daemon in this process, with any values in its fields.

#include <fuzzer/FuzzedDataProvider.h>
#include <unistd.h>

#include <filesystem>
#include <limits>

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include "daemon/app/service.h"
#include "daemon/sim/scenario.h"
#include "tests/fuzz/fuzz.h"

namespace rooflined::test {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

class Node {
 public:
  Node() {
    Require(mkdtemp(folder_.data()) != nullptr, "a folder");
    sim::Model model = sim::BuiltInModel("genoa-9654-2s").value();
    for (sim::SocketModel& socket : model.sockets) socket.cores = 2;
    host_ = sim::Play({model, sim::DefaultPhases(model)}, sim::Clock::kReal);
    Config config{.sampling = {.interval = std::chrono::milliseconds(10)},
                  .jobs = {.slurm_user = getuid()},
                  .sessions = {.open_to_everyone = true},
                  .web = {.listen_address = {.host = "127.0.0.1"}},
                  .socket = folder_ + "/socket",
                  .state_dir = folder_,
                  .root = folder_};
    service_.emplace(*host_, DiscoverMachine(*host_).value(), config, folder_);
    Require(service_->Start().ok(), "it starts");
    stub_.emplace(grpc::CreateChannel("unix:" + config.socket, grpc::InsecureChannelCredentials()));
  }

  // A stream is cancelled after its first message.
  grpc::Status Call(const pb::MethodDescriptor& method, const std::string& request) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(20));
    grpc::CompletionQueue queue;
    const auto call = stub_->PrepareCall(
        &context, absl::StrCat("/", method.service()->full_name(), "/", method.name()), &queue);
    const auto wait = [&] {
      void* tag = nullptr;
      bool ok = false;
      queue.Next(&tag, &ok);
    };
    const grpc::Slice bytes(request);
    grpc::ByteBuffer response;
    grpc::Status status;
    call->StartCall(this);
    wait();
    call->WriteLast(grpc::ByteBuffer(&bytes, 1), {}, this);
    wait();
    call->Read(&response, this);
    wait();
    if (method.server_streaming() && response.Valid()) context.TryCancel();
    call->Finish(&status, this);
    wait();
    return status;
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "rooflined-XXXXXX";
  std::unique_ptr<sim::SimHost> host_;
  std::optional<Service> service_;
  std::optional<grpc::GenericStub> stub_;
};

// Chance alone would seldom get past the first check.
std::string SomeText(FuzzedDataProvider& data) {
  if (data.ConsumeBool()) {
    return data.PickValueInArray({"1", "2", "0-7", "s8FXKE7P4YD600", "flops", "cycles", "branches",
                                  "memory_read_bytes", "cas_reads", "l3_misses"});
  }
  std::string text = data.ConsumeRandomLengthString(40);
  for (char& letter : text) letter &= 0x7F;
  return text;
}

double SomeNumber(FuzzedDataProvider& data) {
  using Limits = std::numeric_limits<double>;
  return data.PickValueInArray({0.0, 0.01, 1.0, -1.0, 1e10, Limits::infinity(), Limits::quiet_NaN(),
                                data.ConsumeFloatingPoint<double>()});
}

void Fill(FuzzedDataProvider& data, pb::Message& message) {
  const pb::Descriptor& type = *message.GetDescriptor();
  const pb::Reflection& to = *message.GetReflection();
  while (type.field_count() > 0 && data.ConsumeIntegralInRange(0, 3) > 0) {
    const Field* field = type.field(data.ConsumeIntegralInRange(0, type.field_count() - 1));
    const auto put = [&](auto set, auto add, const auto& value) {
      (to.*(field->is_repeated() ? add : set))(&message, field, value);
    };
    const auto bits = data.ConsumeIntegral<std::uint64_t>() >> data.ConsumeIntegralInRange(0, 63);
    using R = pb::Reflection;
    switch (field->cpp_type()) {
      case Field::CPPTYPE_MESSAGE:
        Fill(data, field->is_repeated() ? *to.AddMessage(&message, field)
                                        : *to.MutableMessage(&message, field));
        break;
      case Field::CPPTYPE_STRING:
        put(&R::SetString, &R::AddString, SomeText(data));
        break;
      case Field::CPPTYPE_DOUBLE:
        put(&R::SetDouble, &R::AddDouble, SomeNumber(data));
        break;
      case Field::CPPTYPE_BOOL:
        put(&R::SetBool, &R::AddBool, bits % 2 == 0);
        break;
      case Field::CPPTYPE_ENUM:
        put(&R::SetEnumValue, &R::AddEnumValue, static_cast<int>(bits));
        break;
      case Field::CPPTYPE_INT32:
        put(&R::SetInt32, &R::AddInt32, static_cast<std::int32_t>(bits));
        break;
      case Field::CPPTYPE_UINT32:
        put(&R::SetUInt32, &R::AddUInt32, static_cast<std::uint32_t>(bits));
        break;
      case Field::CPPTYPE_INT64:
        put(&R::SetInt64, &R::AddInt64, static_cast<std::int64_t>(bits));
        break;
      default:
        put(&R::SetUInt64, &R::AddUInt64, bits);
    }
  }
}

}  // namespace

void FuzzRpc(absl::string_view bytes) {
  // Never destroyed, since libFuzzer exits while its threads run.
  static Node* const node = new Node;
  FuzzedDataProvider data(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  const pb::ServiceDescriptor& service = *pb::DescriptorPool::generated_pool()->FindServiceByName(
      absl::StrCat("rooflined.v1.", data.PickValueInArray({"Node", "Job", "Session"}), "Service"));
  const pb::MethodDescriptor& method =
      *service.method(data.ConsumeIntegralInRange(0, service.method_count() - 1));
  const std::unique_ptr<pb::Message> request(
      pb::MessageFactory::generated_factory()->GetPrototype(method.input_type())->New());
  Fill(data, *request);

  const grpc::Status status = node->Call(method, request->SerializeAsString());
  const std::string call = absl::StrCat(method.name(), " {", request->ShortDebugString(), "}: ");
  for (const auto code : {grpc::UNKNOWN, grpc::INTERNAL, grpc::DEADLINE_EXCEEDED}) {
    Require(status.error_code() != code, call + status.error_message());
  }
  Require(status.ok() || !status.error_message().empty(), call + "a refusal says why");
}

}  // namespace rooflined::test
