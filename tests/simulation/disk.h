#pragma once

namespace rooflined::test {

// While one exists, every write of the real SQLite fails with ENOSPC.
class FullDisk {
 public:
  FullDisk();
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk();
};

}  // namespace rooflined::test
