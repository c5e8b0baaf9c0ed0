#include "daemon/collectors/gpu/reader_schedule.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>

namespace rooflined {
namespace {

using namespace std::chrono_literals;

// Without persistence mode, opening a GPU costs the kernel a second or more of CPU time. The period
// of the brief reader grows to keep that below kIdleCpuShare.
constexpr Duration kIdlePeriod = 60s, kLongestIdlePeriod = 30min;
constexpr double kIdleCpuShare = 0.001;

// A reader that has been silent for this long is killed. Opening eight GPUs can take 20 s.
constexpr Duration kLongestSilence = 30s;

// A process that hangs in the driver survives being killed, so the number of readers has a limit.
constexpr std::size_t kMostReaders = 6;

v1::Fault ReaderFault(const char* cause, std::string detail) {
  return GpuFault(cause, std::move(detail),
                  "see whether nvidia-smi or amd-smi works, and look for the driver in dmesg");
}

}  // namespace

ReaderSchedule::ReaderSchedule(Host& host, std::vector<GpuHistory>& gpus)
    : host_(host), gpus_(gpus), turns_(gpus.size(), Turn{.due = host.Now()}) {}

ReaderSchedule::Reader* ReaderSchedule::Lasting() {
  const auto found = std::ranges::find(readers_, false, &Reader::is_finishing);
  return found != readers_.end() ? &*found : nullptr;
}

void ReaderSchedule::ReadNow() {
  if (Reader* reader = Lasting()) reader->process->ReadNow();
}

void ReaderSchedule::Postpone(std::size_t gpu, Instant now) {
  Turn& turn = turns_[gpu];
  turn.due = now + std::min<Duration>(1s * (1 << std::min(turn.failures, 6U)), kIdlePeriod);
}

void ReaderSchedule::TakeReports(std::vector<GpuSample>& samples) {
  std::vector<internal::v1::GpuReport> reports;
  for (Reader& reader : readers_) {
    for (internal::v1::GpuReport& report : reader.process->TakeReports()) {
      const Instant time{Duration(report.time())};
      if (reader.is_killed || report.pci_address() != gpus_[reader.gpus[reader.next]].address() ||
          time > host_.Now())
        continue;
      reader.next = (reader.next + 1) % reader.gpus.size();
      reader.last_heard = time;
      reader.cpu_seconds += std::max(0.0, report.cpu_seconds());
      reports.push_back(std::move(report));
    }
  }
  // A reader's last reports can be later than its successor's first.
  std::ranges::stable_sort(reports, {}, &internal::v1::GpuReport::time);
  for (const internal::v1::GpuReport& report : reports) TakeReport(report, samples);
  readers_.remove_if([&](Reader& reader) { return CheckHealth(reader, samples); });
}

void ReaderSchedule::TakeReport(const internal::v1::GpuReport& report,
                                std::vector<GpuSample>& samples) {
  const std::size_t gpu =
      std::ranges::find(gpus_, report.pci_address(), &GpuHistory::address) - gpus_.begin();
  gpus_[gpu].AddReport(report, samples);
  if (report.has_fault()) {
    ++turns_[gpu].failures;
    Postpone(gpu, host_.Now());
  } else {
    turns_[gpu] = {.due = gpus_[gpu].through() + kIdlePeriod};
  }
}

bool ReaderSchedule::CheckHealth(Reader& reader, std::vector<GpuSample>& samples) {
  const Instant now = host_.Now();
  const std::optional<std::string> ending = reader.process->ending();
  if (reader.is_killed) return ending.has_value();

  if (ending == "" && reader.is_finishing) {
    if (!reader.is_brief) return true;
    const Duration period =
        std::min(FromSeconds(reader.cpu_seconds / kIdleCpuShare), kLongestIdlePeriod);
    for (const std::size_t gpu : reader.gpus) {
      if (turns_[gpu].failures == 0) turns_[gpu].due = std::max(turns_[gpu].due, now + period);
    }
    return true;
  }

  const Duration silence = now - reader.last_heard;
  if (!ending && silence <= GpuHistory::kLongestStep) return false;
  const v1::Fault fault =
      ending
          ? ReaderFault("gpu_library", absl::StrCat("the process that reads the GPUs ended (",
                                                    ending->empty() ? "exit code 0" : *ending, ")"))
          : ReaderFault("stalled", "a call to the GPUs' driver does not return");
  // A brief reader that is only slow costs an idle GPU nothing.
  const bool is_only_slow = reader.is_brief && !ending && silence <= kLongestSilence;
  for (const std::size_t gpu : reader.gpus) {
    const bool has_other_reader =
        reader.is_finishing && Lasting() != nullptr && std::ranges::count(Lasting()->gpus, gpu) > 0;
    if (!is_only_slow && !has_other_reader) gpus_[gpu].AddFault(fault, now, samples);
  }
  if (!ending && silence <= kLongestSilence) return false;

  ++turns_[reader.gpus[reader.next]].failures;
  for (const std::size_t gpu : reader.gpus) {
    if (turns_[gpu].failures > 0) Postpone(gpu, now);
  }
  reader.process->Kill();
  reader.is_killed = reader.is_finishing = true;
  return ending.has_value();
}

void ReaderSchedule::Start(std::vector<std::size_t> gpus, bool is_brief,
                           std::vector<GpuSample>& samples) {
  if (gpus.empty()) return;
  internal::v1::GpuRequest request;
  for (const std::size_t gpu : gpus) {
    internal::v1::GpuAddress& address = *request.add_gpus();
    address.set_pci_address(gpus_[gpu].address());
    address.set_is_nvidia(gpus_[gpu].is_nvidia());
  }
  const Instant now = host_.Now();
  auto process =
      readers_.size() < kMostReaders
          ? host_.StartGpuReader(std::move(request))
          : absl::UnavailableError("earlier calls to the GPUs' driver have not returned");
  if (process.ok()) {
    if (is_brief) (*process)->Finish();
    readers_.push_back({.process = *std::move(process),
                        .gpus = std::move(gpus),
                        .last_heard = now,
                        .is_brief = is_brief,
                        .is_finishing = is_brief});
    return;
  }
  for (const std::size_t gpu : gpus) {
    gpus_[gpu].AddFault(ReaderFault("stalled", std::string(process.status().message())), now,
                        samples);
    ++turns_[gpu].failures;
    Postpone(gpu, now);
  }
}

void ReaderSchedule::Update(const std::set<std::size_t>& wanted, std::vector<GpuSample>& samples) {
  const Instant now = last_update_ = host_.Now();
  std::vector<std::size_t> lasting;
  std::vector<std::size_t> due;
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    const std::optional<v1::Fault>& fault = gpus_[gpu].parts().front().fault;
    if (wanted.contains(gpu) && turns_[gpu].failures == 0) {
      lasting.push_back(gpu);
      continue;
    }
    // Another try would only leave another process stuck in the driver.
    const bool holds_reader = std::ranges::any_of(readers_, [&](const Reader& reader) {
      return reader.is_killed && reader.gpus[reader.next] == gpu;
    });
    if (holds_reader && turns_[gpu].due <= now) Postpone(gpu, now);
    if (turns_[gpu].due <= now) due.push_back(gpu);
    // The job of a GPU that has failed must not wait for its next reading.
    if (wanted.contains(gpu) && fault) gpus_[gpu].AddFault(v1::Fault(*fault), now, samples);
  }

  Reader* old = Lasting();
  if (old == nullptr || old->gpus != lasting) {
    if (old != nullptr) {
      old->process->Finish();
      old->is_finishing = true;
    }
    Start(std::move(lasting), /*is_brief=*/false, samples);
  }
  if (std::ranges::none_of(readers_, [](const Reader& r) { return r.is_brief && !r.is_killed; })) {
    std::ranges::stable_sort(due, {}, [&](std::size_t gpu) { return turns_[gpu].failures; });
    Start(std::move(due), /*is_brief=*/true, samples);
  }
}

Instant ReaderSchedule::next_poll() const {
  Instant next = std::ranges::min(turns_, {}, &Turn::due).due;
  for (const Reader& reader : readers_) {
    const bool ends_soon = reader.is_finishing && !reader.is_killed;
    next = std::min(next, last_update_ + (ends_soon ? Duration{} : 5s));
  }
  return std::max(next, last_update_ + 500ms);
}

Instant ReaderSchedule::through() const {
  Instant through = host_.Now();
  for (const Reader& reader : readers_) {
    if (reader.is_brief || reader.is_killed) continue;
    for (const std::size_t gpu : reader.gpus) through = std::min(through, gpus_[gpu].through());
  }
  return through;
}

}  // namespace rooflined
