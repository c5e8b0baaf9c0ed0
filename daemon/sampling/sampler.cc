#include "daemon/sampling/sampler.h"

#include <pthread.h>

#include <absl/strings/str_format.h>

#include "daemon/sampling/fault_log.h"
#include "daemon/sampling/schedule.h"
#include "daemon/sampling/sweeper.h"

namespace rooflined {
namespace {

// A job that is given LIKWID's lock should not wait a whole interval for the counters.
constexpr Duration kLookAround = std::chrono::milliseconds(500);
constexpr Duration kStall = std::chrono::seconds(10);

// Totals that stand still would read as rates of zero.
std::shared_ptr<const Snapshot> WithAllSourcesDown(Snapshot snapshot, Duration age) {
  for (SocketSnapshot& socket : snapshot.sockets) {
    socket = {.id = socket.id, .sources = socket.sources};
    for (SourceState& state : socket.sources.values) {
      state.up = false;
      state.fault = {Cause::kStalled,
                     absl::StrFormat("no sweep has finished for %.0f s", ToSeconds(age)),
                     "look in dmesg for a CPU that is stuck, and restart rooflined"};
    }
  }
  return std::make_shared<const Snapshot>(std::move(snapshot));
}

}  // namespace

Sampler::Sampler(Host& host, Machine machine, SamplingSettings settings)
    : host_(host), machine_(std::move(machine)), settings_(std::move(settings)) {}

void Sampler::Start() {
  thread_ = std::thread(&Sampler::Run, this);
  pthread_setname_np(thread_.native_handle(), "sampler");
  Latest();
}

void Sampler::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  asked_.notify_all();
  published_.notify_all();
  if (thread_.joinable()) thread_.join();
}

std::shared_ptr<const Snapshot> Sampler::Latest() {
  std::unique_lock lock(mutex_);
  published_.wait(lock, [&] { return latest_ || stopping_; });
  return latest_;
}

std::shared_ptr<const Snapshot> Sampler::Fresh() {
  const std::shared_ptr<const Snapshot> stale = Latest();
  std::unique_lock lock(mutex_);
  if (latest_ == stale) {
    caller_waits_ = true;
    asked_.notify_all();
  }
  published_.wait_for(lock, std::chrono::seconds(1), [&] { return latest_ != stale || stopping_; });
  if (!latest_ || AgeOf(*latest_) < latest_->interval + kStall) return latest_;
  return WithAllSourcesDown(*latest_, AgeOf(*latest_));
}

void Sampler::Run() {
  Sweeper sweeper(host_, std::move(machine_), settings_);
  Schedule schedule(settings_.interval);
  FaultLog fault_log(settings_.interval);

  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (const Duration wait = schedule.Next(caller_waits_) - host_.Now(); wait > Duration{}) {
      if (asked_.wait_for(lock, std::min(wait, kLookAround)) == std::cv_status::timeout) {
        lock.unlock();
        const bool wanted = sweeper.WantsSweep();
        lock.lock();
        caller_waits_ = caller_waits_ || wanted;
      }
      continue;
    }
    lock.unlock();
    auto snapshot = std::make_shared<Snapshot>(sweeper.Sweep());
    schedule.Record(snapshot->time, snapshot->sweep_duration);
    snapshot->interval = schedule.interval();
    for (const LogLine& line : fault_log.News(*snapshot)) Log(line.level, line.text);
    lock.lock();
    latest_ = std::move(snapshot);
    caller_waits_ = false;
    published_.notify_all();
  }
}

}  // namespace rooflined
