#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace rooflined::ctl {

// Kernels run in blocks, each of which takes about a millisecond.
inline constexpr std::size_t kBlockBytes = std::size_t{2} << 20;

// A loop whose work is known exactly, because its instructions are written out.
struct Kernel {
  const char* name;
  // In one block.
  std::uint64_t flops = 0, read_bytes = 0, write_bytes = 0;
  // Runs one block. A stream reads `from` and writes `to`, each kBlockBytes long and aligned to 64.
  // An FMA kernel returns the FLOPs that its results prove, and a load the XOR of all words.
  std::uint64_t (*run)(const std::byte* from, std::byte* to) = nullptr;
};

// Those that this CPU has the instructions for.
std::vector<Kernel> KernelsOfThisCpu();

}  // namespace rooflined::ctl
