// Fuzzes what the marker library and `rooflinectl run -m` read from each other.

#include <fcntl.h>

#include <cstring>
#include <filesystem>

#include "clients/lib/regions/region_sums.h"
#include "clients/marker/thread_counters.h"
#include "common/base/file_descriptor.h"
#include "common/base/text.h"
#include "tests/fuzz/fuzz.h"

// Stands in for perf_event_open in thread_counters.cc, which would stop parsing at the first event
// that the kernel refuses. Every event opens, and its reads give random counts.
extern "C" long OpenRandomEvent(long /*number*/, ...) noexcept {  // NOLINT(google-runtime-int)
  return open("/dev/urandom", O_RDONLY | O_CLOEXEC);
}

namespace rooflined::test {

void FuzzRegionEvents(absl::string_view text) {
  const marker::ThreadCounters counters(std::string(text).c_str());
  Require(counters.error() == 0, "no descriptor has leaked");
  marker::Counts counts{};
  counters.Read(counts);
  counters.AddGrowth({}, counts, counts);
}

// The bytes overwrite the start of two threads' files, as a stray pointer in the program may.
void FuzzThreadFile(absl::string_view bytes) {
  static const std::string kFolder = std::filesystem::temp_directory_path() / "regions";
  constexpr std::uint64_t kFormat = marker::ThreadFile::kFormat;
  std::string file(sizeof kFormat, '\0');
  std::memcpy(file.data(), &kFormat, sizeof kFormat);
  file.append(bytes.data(), bytes.size()).resize(sizeof(marker::ThreadFile));
  for (const char* thread : {"1", "2"})
    Require(ReplaceWholeFile(kFolder + "/" + marker::kFilePrefix + thread, file, 0600).ok(),
            "a file");
  ctl::ThreadFiles threads(kFolder);
  threads.Update();
  Require(threads.files().size() == 2, "both files are mapped");
  const std::vector<ctl::RegionSum> regions = ctl::SumRegions(threads);
  Require(regions.size() <= marker::kMostRegions, "the limit");
  for (const std::string& note : ctl::NotesOnRegions(regions, threads, 0))
    Require(ValidUtf8(note) == note, "a note fits into a protobuf string");
}

}  // namespace rooflined::test
