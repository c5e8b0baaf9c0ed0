#pragma once

#include <cstdint>
#include <optional>

#include "daemon/counters/backoff.h"
#include "daemon/counters/bank.h"
#include "daemon/counters/msr/port.h"
#include "daemon/machine/processor.h"

namespace rooflined::msr {

// A register that counts one thing all the time.
struct RegisterSpec {
  Quantity quantity;
  std::uint32_t address;
  BitField width;
  // Null where every CPU has it.
  bool Processor::* listed;
  absl::string_view description;
};

// Null for a quantity that has no such register.
const RegisterSpec* FindRegister(Quantity quantity);

// Reads a set that consists of one such register.
class RunningRegister {
 public:
  RunningRegister(Port port, const EventSet& set);

  // `disturbed` says that another tool has been at this CPU's counters.
  void Read(bool disturbed, Reading& reading);

 private:
  std::optional<Fault> Prepare();
  std::optional<Fault> EnableIrperf();
  bool IrperfWasStopped();

  Port port_;
  const RegisterSpec& spec_;
  bool prepared_ = false;
  double scale_ = 1;
  std::optional<std::uint64_t> last_;
  Bracket last_time_;
  Backoff backoff_;
};

}  // namespace rooflined::msr
