#include "tests/simulation/disk.h"

#include <sqlite3.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <stdexcept>

namespace rooflined::test {
namespace {

std::atomic<int> full_disks;

ssize_t Write(int file, const void* bytes, std::size_t size, off64_t offset) {
  if (full_disks == 0) return pwrite64(file, bytes, size, offset);
  errno = ENOSPC;
  return -1;
}

// Before any store's thread runs.
const bool kHooked = [] {
  sqlite3_vfs* files = sqlite3_vfs_find(nullptr);
  return files->xSetSystemCall(files, "pwrite64", reinterpret_cast<sqlite3_syscall_ptr>(Write)) ==
         SQLITE_OK;
}();

}  // namespace

FullDisk::FullDisk() {
  if (!kHooked) throw std::runtime_error("this SQLite does not write with pwrite64");
  ++full_disks;
}

FullDisk::~FullDisk() { --full_disks; }

}  // namespace rooflined::test
