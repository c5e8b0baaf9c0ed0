#include "clients/rooflinectl/dry_run_host.h"

#include <cerrno>
#include <map>

#include "daemon/host/system_error.h"
#include "daemon/machine/kernel_settings.h"

namespace rooflined::ctl {
namespace {

class DryRunDevice final : public MsrDevice {
 public:
  DryRunDevice(std::unique_ptr<MsrDevice> real, bool writable)
      : real_(std::move(real)), writable_(writable) {}

  absl::StatusOr<std::uint64_t> Read(std::uint32_t address) override {
    const auto written = written_.find(address);
    return written != written_.end() ? written->second : real_->Read(address);
  }

  absl::Status Write(std::uint32_t address, std::uint64_t value) override {
    if (!writable_) return SystemError(EPERM, "cannot write an MSR");
    // A register that cannot be read cannot be written.
    ROOFLINED_RETURN_IF_ERROR(real_->Read(address).status());
    written_[address] = value;
    return absl::OkStatus();
  }

 private:
  std::unique_ptr<MsrDevice> real_;
  bool writable_;
  std::map<std::uint32_t, std::uint64_t> written_;
};

class DryRunHost final : public Host {
 public:
  explicit DryRunHost(Host& real)
      : real_(real), writable_(LockdownMode(real).empty() && MsrWritePolicy(real) != "off") {}

  bool simulated() const override { return real_.simulated(); }
  Instant Now() const override { return real_.Now(); }
  absl::StatusOr<std::string> ReadFile(absl::string_view path) override {
    return real_.ReadFile(path);
  }
  absl::StatusOr<std::vector<std::string>> ListDirectory(absl::string_view path) override {
    return real_.ListDirectory(path);
  }
  absl::Status ReplaceFile(absl::string_view /*path*/, absl::string_view /*content*/) override {
    return absl::OkStatus();
  }
  absl::Status RemoveFile(absl::string_view /*path*/) override { return absl::OkStatus(); }
  CpuidLeaf Cpuid(CpuId cpu, std::uint32_t leaf) override { return real_.Cpuid(cpu, leaf); }

  absl::StatusOr<std::unique_ptr<MsrDevice>> OpenMsr(CpuId cpu) override {
    auto device = real_.OpenMsr(cpu);
    if (!device.ok()) return device;
    return std::make_unique<DryRunDevice>(*std::move(device), writable_);
  }

 private:
  Host& real_;
  bool writable_;
};

}  // namespace

std::unique_ptr<Host> MakeDryRunHost(Host& real) { return std::make_unique<DryRunHost>(real); }

}  // namespace rooflined::ctl
