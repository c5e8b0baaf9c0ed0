#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/host/file_descriptor.h"
#include "daemon/host/host.h"

namespace rooflined {

// Notices writes to the msr devices, through inotify. It watches the devices themselves, because
// newer kernels do not tell a directory's watcher of writes to a special file.
class MsrWatch {
 public:
  // See Host::TakeRawWrites.
  RawWrites Take(const std::vector<CpuId>& cpus, const std::function<std::string(CpuId)>& path_of);

  // inotify does not say who it was, so a write or a close of our own goes between these two.
  void BeforeOwnUse() { Drain(std::nullopt); }
  void AfterOwnUse(CpuId cpu) { Drain(cpu); }

 private:
  void Drain(std::optional<CpuId> own);

  FileDescriptor inotify_;
  std::map<int, CpuId> watches_;
  std::set<CpuId> watched_;
  RawWrites writes_;
};

}  // namespace rooflined
