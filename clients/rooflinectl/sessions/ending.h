#pragma once

#include "rooflined/v1/session.pb.h"

namespace rooflined::ctl {

// Completes "it ended, because ...".
inline const char* Explain(v1::Ending ending) {
  switch (ending) {
    case v1::ENDING_COMPLETED:
      return "the longest time for a session was over";
    case v1::ENDING_CLOSED:
      return "someone closed it";
    case v1::ENDING_LEASE_EXPIRED:
      return "rooflinectl was stopped until its lease ran out";
    case v1::ENDING_CPUS_LOST:
      return "the job no longer had the CPUs to itself";
    default:
      return "rooflined was stopped";
  }
}

}  // namespace rooflined::ctl
