#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "daemon/host/host.h"
#include "daemon/sampling/settings.h"
#include "daemon/sampling/snapshot.h"

namespace rooflined {

// The one thread that touches counters. Every other thread asks it for a snapshot.
class Sampler {
 public:
  Sampler(Host& host, Machine machine, SamplingSettings settings);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler() { Stop(); }

  // Returns once the counters are claimed.
  void Start();
  // Returns once they are released. Callers that wait are let go.
  void Stop();

  // The next sweep's snapshot, or the last one if that takes more than a second. After a long stall
  // every source in it is down. Like Latest, it waits for the first sweep, and is null only if the
  // sampler stopped before that.
  std::shared_ptr<const Snapshot> Fresh();
  std::shared_ptr<const Snapshot> Latest();

  Duration AgeOf(const Snapshot& snapshot) const { return host_.Now() - snapshot.time; }

 private:
  void Run();

  Host& host_;
  Machine machine_;
  const SamplingSettings settings_;

  std::mutex mutex_;
  std::condition_variable asked_;
  std::condition_variable published_;
  std::shared_ptr<const Snapshot> latest_;
  bool caller_waits_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rooflined
