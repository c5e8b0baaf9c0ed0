#include "clients/rooflinectl/top/top.h"

#include <unistd.h>

#include <iostream>
#include <mutex>
#include <thread>

#include "clients/rooflinectl/json.h"
#include "clients/rooflinectl/top/terminal.h"
#include "clients/rooflinectl/top/watcher.h"

namespace rooflined::ctl {
namespace {

constexpr std::chrono::milliseconds kRetryPause{500};
constexpr std::size_t kPlainColumns = 80;

void PrintReports(Watcher& watcher, bool json) {
  absl::Status told;
  while (std::cout) {
    const auto report = watcher.Next();
    if (!report.ok()) {
      if (report.status() != told)
        std::cerr << "rooflinectl: " << report.status().message() << '\n';
      std::this_thread::sleep_for(kRetryPause);
    } else if (json) {
      std::cout << ToJson(*report, /*one_line=*/true);
    } else {
      for (const FrameLine& line : LayOut(report, kPlainColumns, SIZE_MAX))
        std::cout << line.text << '\n';
      std::cout << '\n';
    }
    std::cout.flush();
    told = report.status();
  }
}

// The daemon is asked on another thread, so that keys and resizing work while it hangs.
absl::Status Show(Watcher& watcher) {
  auto terminal = Terminal::Open();
  if (!terminal.ok()) return terminal.status();
  std::mutex mutex;
  absl::StatusOr<v1::TopReport> latest = absl::UnavailableError("the first figures take a moment");
  const std::jthread asking([&] {
    while (true) {
      auto report = watcher.Next();
      const bool failed = !report.ok();
      std::unique_lock lock(mutex);
      latest = std::move(report);
      lock.unlock();
      if (failed) std::this_thread::sleep_for(kRetryPause);
    }
  });
  do {
    const std::lock_guard lock(mutex);
    (*terminal)->Draw(LayOut(latest, (*terminal)->columns(), (*terminal)->rows()));
  } while ((*terminal)->Poll());
  terminal->reset();
  // The other thread may be waiting out a whole period.
  _exit(0);
}

}  // namespace

absl::StatusOr<int> RunTop(const CommonOptions& common, Duration period) {
  // A wrong socket is an error now. Later, the daemon is taken to be restarting.
  if (const auto node = DaemonClient(common.socket).DescribeNode(); !node.ok())
    return node.status();
  Watcher watcher(common.socket, period);
  if (!common.json && isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0) return Show(watcher);
  PrintReports(watcher, common.json);
  return 0;
}

}  // namespace rooflined::ctl
