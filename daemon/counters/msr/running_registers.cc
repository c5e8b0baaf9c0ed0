#include "daemon/counters/msr/running_registers.h"

#include <array>
#include <cmath>

#include "daemon/counters/msr/diagnosis.h"
#include "daemon/counters/msr/registers.h"

namespace rooflined::msr {
namespace {

constexpr BitField k64Bits{.low = 0, .width = 64};
constexpr BitField k32Bits{.low = 0, .width = 32};

// IRPERF and the energy counter are wider on some parts. The narrower width is right for all.
constexpr auto kRegisters = std::to_array<RegisterSpec>({
    {Quantity::kCycles, kAperf, k64Bits, &Processor::has_aperf_mperf, "APERF and MPERF registers"},
    {Quantity::kActiveSeconds, kMperf, k64Bits, &Processor::has_aperf_mperf,
     "APERF and MPERF registers"},
    {Quantity::kInstructions, kIrperf, kCount, &Processor::has_irperf,
     "instruction counter (IRPERF)"},
    {Quantity::kBaseClockCycles, kTsc, k64Bits, nullptr, "time stamp counter"},
    {Quantity::kPackageJoules, kPackageEnergy, k32Bits, &Processor::has_amd_rapl,
     "energy counter (RAPL)"},
});

}  // namespace

const RegisterSpec* FindRegister(Quantity quantity) {
  for (const RegisterSpec& spec : kRegisters) {
    if (spec.quantity == quantity) return &spec;
  }
  return nullptr;
}

RunningRegister::RunningRegister(Port port, const EventSet& set)
    : port_(port), spec_(*FindRegister(set.events.front().quantity)) {}

void RunningRegister::Read(bool disturbed, Reading& reading) {
  if (!prepared_) {
    if (!backoff_.Due(port_.host.Now())) return;
    reading.fault = Prepare();
    prepared_ = !reading.fault;
    backoff_.Record(/*failed=*/!prepared_, port_.host.Now());
    if (!prepared_) return;
  }

  Bracket time{.before = port_.host.Now()};
  const auto value = port_.device.Read(spec_.address);
  time.after = port_.host.Now();
  if (!value.ok()) {
    if (last_) reading.DiscardInterval(Discard::kReadError);
    reading.fault = ExplainFailure(port_.host, value.status());
    last_.reset();
    return;
  }

  reading.fault.reset();
  if (last_) {
    reading.SetInterval(last_time_, time);
    reading.SetWrappingCount(0, *last_, *value, spec_.width, scale_);
  }
  // LIKWID clears IRPERF's enable bit when it ends. Reading HWCR at every sweep would cost each CPU
  // one more interrupt, so it is read where there is a sign of that.
  const bool suspect = spec_.address == kIrperf && last_ && (disturbed || *value == *last_);
  last_ = *value;
  last_time_ = time;
  if (suspect && IrperfWasStopped()) {
    reading.DiscardInterval(Discard::kStopped);
    prepared_ = false;
    last_.reset();
  }
}

std::optional<Fault> RunningRegister::Prepare() {
  if (spec_.address == kIrperf) return EnableIrperf();
  if (spec_.address == kPackageEnergy) {
    const auto units = port_.device.Read(kPowerUnit);
    if (!units.ok()) return ExplainFailure(port_.host, units.status());
    scale_ = std::ldexp(1, -static_cast<int>(kEnergyUnit.Get(*units)));
  }
  return std::nullopt;
}

std::optional<Fault> RunningRegister::EnableIrperf() {
  const auto hwcr = port_.device.Read(kHwcr);
  if (!hwcr.ok()) return ExplainFailure(port_.host, hwcr.status());
  if (kHwcrIrperfEnable.IsSet(*hwcr)) return std::nullopt;

  constexpr std::uint64_t kBit = kHwcrIrperfEnable.Mask();
  absl::Status status =
      port_.claims.Record({{.address = kHwcr, .found = 0, .ours = kBit, .mask = kBit}});
  if (status.ok()) status = port_.device.Write(kHwcr, *hwcr | kBit);
  if (status.ok() && !IrperfWasStopped()) return std::nullopt;

  port_.claims.PutBack({kHwcr}).IgnoreError();
  return status.ok() ? ExplainIgnoredWrite(port_.cpu, kHwcr) : ExplainFailure(port_.host, status);
}

bool RunningRegister::IrperfWasStopped() {
  return !kHwcrIrperfEnable.IsSet(port_.device.Read(kHwcr).value_or(0));
}

}  // namespace rooflined::msr
