#include "tests/support/rig.h"

#include <cmath>

namespace rooflined::test {

sim::Model Small(const std::string& name, unsigned cores_per_socket) {
  sim::Model model = sim::BuiltInModel(name).value();
  model.threads_per_core = 1;
  for (sim::SocketModel& socket : model.sockets) socket.cores = cores_per_socket;
  return model;
}

Rig::Rig(sim::Model model, std::optional<Access> access)
    : host(std::move(model), sim::Clock::kVirtual), settings{.access = access} {
  if (access == Access::kMsr) DisableIrperf();
  host.silicon().SetWork(AllCpus(), kSteadyWork);
}

std::vector<CpuId> Rig::AllCpus() {
  std::vector<CpuId> cpus(host.silicon().model().cpus());
  for (std::uint32_t cpu = 0; cpu < cpus.size(); ++cpu) cpus[cpu] = CpuId{cpu};
  return cpus;
}

const Snapshot& Rig::Start() {
  sweeper_ = std::make_unique<Sweeper>(host, DiscoverMachine(host).value(), settings, &lease);
  sweeper_->Lend(lent_);
  return Step(0);
}

const Snapshot& Rig::Step(double seconds) {
  host.Advance(FromSeconds(seconds));
  snapshot_ = sweeper_->Sweep();
  return snapshot_;
}

void Rig::HandOver(Holdings holdings) {
  if (auto swept = sweeper_->HandOver(std::move(holdings))) snapshot_ = *std::move(swept);
}

void Rig::Lend(const Lent& lent) {
  lent_ = lent;
  if (auto swept = sweeper_->Lend(lent)) snapshot_ = *std::move(swept);
}

void Rig::Crash() {
  for (const CpuId cpu : AllCpus()) host.kernel().failing_cpus.insert(cpu);
  Exit();
  host.kernel().failing_cpus.clear();
}

void Rig::DisableIrperf() {
  for (const CpuId cpu : AllCpus()) host.silicon().Write(cpu, 0xC0010015, 0x89000010);
}

std::uint64_t Rig::Peek(unsigned cpu, std::uint32_t address) {
  return host.silicon().Read(CpuId{cpu}, address).value();
}

void Rig::Poke(unsigned cpu, std::uint32_t address, std::uint64_t value) {
  if (!host.RawWrite(CpuId{cpu}, address, value)) throw std::logic_error("the CPU faulted");
}

std::vector<sim::MsrAccess> Rig::Accesses(const std::function<void()>& action) {
  std::vector<sim::MsrAccess> accesses;
  host.Observe([&](const sim::MsrAccess& access) { accesses.push_back(access); });
  action();
  host.Observe(nullptr);
  return accesses;
}

std::vector<sim::RegisterValue> Rig::Writes(const std::function<void()>& action) {
  std::vector<sim::RegisterValue> writes;
  for (const sim::MsrAccess& access : Accesses(action)) {
    if (access.write) writes.push_back(access.reg);
  }
  return writes;
}

double Rig::total(Quantity quantity, unsigned index) const {
  return socket(index).totals[quantity].value_or(std::nan(""));
}

std::string Rig::cause(Source source, unsigned index) const {
  const std::optional<Fault>& fault = state(source, index).fault;
  return fault ? std::string(Name(fault->cause)) : "";
}

}  // namespace rooflined::test
