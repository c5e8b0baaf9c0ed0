#include "daemon/sim/memory_system.h"

namespace rooflined::sim {
namespace {

constexpr std::uint64_t k48Bits = 0xFFFF'FFFF'FFFF;

}  // namespace

MemorySystem::MemorySystem(const Model& model, unsigned socket)
    : memory_hertz_(model.memory_hertz),
      umc_counters_(model.sockets[socket].Leaf(0x80000022).ebx >> 16 & 0xFF) {
  for (unsigned bit = 0; bit < 32; ++bit) {
    if ((model.ChannelMask(socket) >> bit & 1) != 0) channels_.push_back({.number = bit});
  }
}

void MemorySystem::SetTraffic(double time, double read_bytes_per_second,
                              double write_bytes_per_second) {
  const auto count = static_cast<double>(channels_.size());
  double tilt = -(count - 1) / 2 * 0.025;
  for (Channel& channel : channels_) {
    channel.read_bytes.SetRate(time, read_bytes_per_second * (1 + tilt) / count);
    channel.write_bytes.SetRate(time, write_bytes_per_second * (1 - tilt) / count);
    tilt += 0.025;
  }
  Retune(time);
}

void MemorySystem::SetSilent(double time, bool silent) {
  silent_ = silent;
  Retune(time);
}

std::optional<std::uint64_t> MemorySystem::Read(double time, std::uint32_t address) const {
  const std::uint32_t offset = address - 0xC0010800;
  if (offset >= 2 * umc_counters_.size()) return std::nullopt;
  const Counter& counter = umc_counters_[offset / 2];
  if (offset % 2 == 0) return counter.control;
  // Full, it sticks and sets bit 48.
  const std::uint64_t count = counter.count.Count(time);
  return count > k48Bits ? 0x1'FFFF'FFFF'FFFF : count;
}

bool MemorySystem::Write(double time, std::uint32_t address, std::uint64_t value) {
  const std::uint32_t offset = address - 0xC0010800;
  if (offset >= 2 * umc_counters_.size()) return false;
  Counter& counter = umc_counters_[offset / 2];
  if (offset % 2 == 1) {
    counter.count.Set(time, static_cast<double>(value & k48Bits));
    return true;
  }
  if ((value & ~std::uint64_t{0x8000'03FF}) != 0) return false;
  counter.control = value;
  Retune(time);
  return true;
}

double MemorySystem::UmcRate(std::size_t counter) const {
  const std::size_t per_umc = umc_counters_.size() / channels_.size();
  const std::uint64_t control = umc_counters_[counter].control;
  if ((control & 0x8000'0000) == 0 || counter >= per_umc * channels_.size()) return 0;

  const Channel& channel = channels_[counter / per_umc];
  const std::uint64_t direction = control >> 8 & 3;
  const double bytes = (direction == 0 || direction == 1 ? channel.read_bytes.rate() : 0) +
                       (direction == 0 || direction == 2 ? channel.write_bytes.rate() : 0);
  const double cas = silent_ ? 0 : bytes / 64;
  switch (control & 0xFF) {
    case 0x00:
      return memory_hertz_;
    case 0x05:
    case 0x06:
      return cas / 4;
    case 0x0A:
      return cas;
    case 0x14:
      return 8 * cas;
    default:
      return 0;
  }
}

void MemorySystem::Retune(double time) {
  for (std::size_t i = 0; i < umc_counters_.size(); ++i) {
    umc_counters_[i].count.SetRate(time, UmcRate(i));
  }
}

}  // namespace rooflined::sim
