#pragma once

#include <sys/types.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "rooflined/store/v1/checkpoint.pb.h"
#include "rooflined/v1/job.pb.h"

namespace rooflined {

// A run's start, in nanoseconds since 1970. No two runs have the same.
using RunKey = std::int64_t;

struct StoredRun {
  RunKey key = 0;
  // Without its timeline.
  v1::JobRecord record;
  // A serialized v1::Timeline. It is most of the run's size and changes seldom, so it is unset
  // where the stored one is to stay.
  std::optional<std::string> timeline;
  store::v1::Checkpoint checkpoint;
  // The next start of the daemon has to go on with it.
  bool open = false;
};

// Each field that is set must match.
struct RunFilter {
  std::optional<std::string> job_id;
  std::optional<std::uint32_t> run;
  std::optional<uid_t> uid;
  std::optional<std::string> account;
  std::optional<v1::JobState> state;
  RunKey since = std::numeric_limits<RunKey>::min();
  RunKey before = std::numeric_limits<RunKey>::max();

  bool Matches(RunKey key, const v1::JobRecord& record) const;
};

}  // namespace rooflined
