#pragma once

#include <map>
#include <vector>

#include "common/model/sample_batch.h"
#include "common/resctrl/counter.h"

namespace rooflined::resctrl {

// The resctrl counts of one L3 cache: those of the whole cache, and those of each of the daemon's
// groups that has CPUs in it.
class CacheCounters {
 public:
  // Starts to count. `others` are the groups of other tools.
  CacheCounters(FileSystem& files, EventMasks masks, const Groups& others, SocketId socket,
                std::uint32_t id, std::vector<CpuId> cpus, Instant now);

  const std::vector<CpuId>& cpus() const { return cpus_; }
  // The time of the batch in which the counts were last read.
  Instant last_read() const { return last_read_; }

  // Adds the samples of the cache and of its parts. If any count is in doubt, they are missing.
  void AddSamples(SampleBatch& batch);
  // Adds a sample that says that the cache has no counts for the batch's interval.
  void AddMissingSample(SampleBatch& batch) const;

  // The CPUs that one of the daemon's groups has in this cache.
  const std::vector<CpuId>& CpusOf(const std::string& group) const;
  // Starts to count a part of the cache, after `cpus` have been put into `group`.
  void StartPart(const std::string& group, std::vector<CpuId> cpus);
  void StopPart(const std::string& group) { parts_.at(group).cpus.clear(); }
  // Call this after one of the daemon's groups has been removed, directly after AddSamples.
  void OnGroupRemoved(const std::string& group);

 private:
  struct Part {
    Counter counter;
    // Empty once the part's workload has gone. The counter is still read, because its count stays
    // in the root group's, which jumps if the counter becomes unavailable or comes back.
    std::vector<CpuId> cpus;
  };
  struct OtherGroup {
    Counter counter;
    bool is_in_root;
  };

  // Whether some of the cache's CPUs are in none of the daemon's groups.
  bool RootHasCpus() const;
  bool IsRootCountUnsound();
  void Add(EntityKind kind, CpuId first_cpu, const std::array<double, 2>& bytes, double seconds,
           SampleBatch& batch) const;

  FileSystem* files_;
  EventMasks masks_;
  SocketId socket_;
  std::uint32_t id_;
  std::vector<CpuId> cpus_;
  Counter root_;
  // Whether the root group's own CPUs are known to have counted something with each event.
  std::array<bool, 2> root_has_counted_{true, false};
  // Whether the last read showed such a count.
  std::array<bool, 2> root_had_own_{true, false};
  std::vector<OtherGroup> others_;
  std::map<std::string, Part> parts_;
  Instant last_read_;
};

}  // namespace rooflined::resctrl
