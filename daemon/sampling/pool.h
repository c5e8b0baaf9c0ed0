#pragma once

#include <map>
#include <optional>
#include <vector>

#include <absl/container/btree_map.h>

#include "daemon/sampling/harvest.h"

namespace rooflined {

// One owner's part in a pool.
struct Stake {
  // With CPUs of its own.
  double seconds = 0;
  EnumArray<Gap, double> gaps;
  double weight = 0;
  double flops = 0;
  bool flops_are_whole = true;
};

// What the whole node counted of one source since it was last divided, and who has a claim to it.
class Pool {
 public:
  explicit Pool(Source source) : source_(source) {}

  // Takes in one sweep.
  void Add(const std::vector<SocketHarvest>& sockets);
  // Whether every socket has reported, since some cover two sweeps in one reading.
  bool complete() const;

  Stake& StakeOf(OwnerTag tag) { return stakes_[tag]; }
  void AddUnownedWeight(double weight) { unowned_weight_ += weight; }
  // From here on the weights do not divide it.
  void Bar(Gap reason) { barred_ = reason; }
  // Who has the node to itself from now on. Only one who had it all along gets the whole pool.
  void SetSole(std::optional<OwnerTag> sole);

  // Gives each owner its share, and empties the pool. Returns what went to none.
  Amounts Divide(std::map<OwnerTag, Usage>& usages);

 private:
  // Returns the share that the owner got, 0 to 1.
  double Settle(OwnerTag tag, const Stake& stake, double total_weight, Usage& usage) const;

  Source source_;
  Amounts amounts_;
  std::vector<bool> reported_;
  std::optional<Gap> lost_;
  bool scaled_ = false;
  // Some socket's counts begin before the pool does, or end before it.
  bool ragged_start_ = false, ragged_end_ = false;

  absl::btree_map<OwnerTag, Stake> stakes_;
  double unowned_weight_ = 0;
  std::optional<Gap> barred_;
  std::optional<OwnerTag> sole_;
  bool sole_changed_ = false;
};

}  // namespace rooflined
