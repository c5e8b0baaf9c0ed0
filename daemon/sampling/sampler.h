#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "daemon/host/host.h"
#include "daemon/sampling/holdings.h"
#include "daemon/sampling/lease.h"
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
  // Returns once they are released, after a last sweep for any owners. Callers that wait are let
  // go.
  void Stop();

  // The next sweep's snapshot, or the last one if that takes more than a second. After a long stall
  // every source in it is down. Like Latest, it waits for the first sweep, and is null only if the
  // sampler stopped before that.
  std::shared_ptr<const Snapshot> Fresh();
  std::shared_ptr<const Snapshot> Latest();

  // Brings the next sweep forward as Fresh does, without waiting for it.
  void AskForSweep();

  // Neither waits. New holdings take effect at once, and replace any that have not yet.
  void Assign(Holdings holdings);
  void RenewLease(Instant until) { lease_.Renew(Now(), until); }
  // As of the last sweep or handover. Null before the first sweep.
  std::shared_ptr<const Accounts> accounts();
  // Called on the sampler's thread after each of those, so it must not block. Set it before Start.
  void OnAccounts(std::function<void()> listener) { listener_ = std::move(listener); }

  Instant Now() const { return host_.Now(); }
  Duration AgeOf(const Snapshot& snapshot) const { return host_.Now() - snapshot.time; }

 private:
  void Run();
  void Publish(std::optional<Snapshot> snapshot, std::shared_ptr<const Accounts> accounts);

  Host& host_;
  Machine machine_;
  const SamplingSettings settings_;
  std::function<void()> listener_;
  Lease lease_;

  std::mutex mutex_;
  std::condition_variable asked_;
  std::condition_variable published_;
  std::shared_ptr<const Snapshot> latest_;
  std::shared_ptr<const Accounts> accounts_;
  std::optional<Holdings> holdings_;
  bool caller_waits_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rooflined
