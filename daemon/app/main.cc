#include "daemon/app/daemon.h"
#include "daemon/host/linux_host.h"

int main(int argc, char** argv) {
  using namespace rooflined;
  const Program program{
      .name = "rooflined",
      .description =
          "Counts DRAM reads, DRAM writes and FLOPs, and serves them to Prometheus and "
          "over gRPC."};
  const auto parsed = ParseCommandLine(program, argc, argv);
  const auto* invocation = std::get_if<Invocation>(&parsed);
  if (invocation == nullptr) return *std::get_if<int>(&parsed);

  const std::filesystem::path root = invocation->config.root;
  const LockPlace lock_place{.directory = root / "run/rooflined",
                             .remedy = "run as root, or give that directory to this user"};
  return Finish(program, RunDaemon(*MakeLinuxHost(root.string()), *invocation, lock_place));
}
