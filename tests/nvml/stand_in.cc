// Stands in for NVIDIA's libnvidia-ml.so.1. It writes its results at literal offsets, so that it
// shares no declaration with the code under test. tests/e2e/nvml.py controls it through the file
// that STAND_IN_NVML names.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

constexpr int kNotSupported = 3, kNotFound = 6;
// Values of `result` that are not NVML's.
constexpr int kHang = -1, kCrash = -2;

struct Card {
  std::array<char, 16> address;
  std::int32_t result, minor, percent, watts, mebibytes, reasons, has_gpm, instances, pid,
      has_counter;
};

struct Node {
  std::int32_t init_result, is_persistent;
  std::array<Card, 8> cards;
};

const Node* node;

// A handle is the card's index plus 1, plus 256 times the number of a MIG instance from 1.
const Card& CardOf(std::uintptr_t handle) { return node->cards.at(handle % 256 - 1); }
unsigned InstanceOf(std::uintptr_t handle) { return static_cast<unsigned>(handle / 256); }

int Behave(const volatile std::int32_t& result) {
  while (result == kHang) usleep(10'000);
  if (result == kCrash) {
    // A sanitizer's handler would report this intended crash, and turn it into an exit code.
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
  }
  return result;
}

template <class Value>
void Put(void* target, std::size_t offset, Value value) {
  std::memcpy(static_cast<char*>(target) + offset, &value, sizeof value);
}

template <class Value>
Value Get(const void* source, std::size_t offset) {
  return *reinterpret_cast<const Value*>(static_cast<const char*>(source) + offset);
}

// Writes one value, unless the card fails or lacks the feature.
template <class Value>
int Answer(std::uintptr_t handle, void* target, Value value, bool is_supported = true) {
  if (const int result = Behave(CardOf(handle).result)) return result;
  if (!is_supported) return kNotSupported;
  Put(target, 0, value);
  return 0;
}

int AnswerText(std::uintptr_t handle, char* target, unsigned size, const std::string& text) {
  std::snprintf(target, size, "%s", text.c_str());
  return Behave(CardOf(handle).result);
}

double Seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct GpmSample {
  double time;
  int percent;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
extern "C" {

int nvmlInit_v2() {
  const char* path = std::getenv("STAND_IN_NVML");
  if (path == nullptr) return kNotFound;
  node = static_cast<const Node*>(
      mmap(nullptr, sizeof(Node), PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0));
  return Behave(node->init_result);
}

// Leaves a file open for the card, by which a test sees which cards the reader has open.
int nvmlDeviceGetHandleByPciBusId_v2(const char* address, void* handle) {
  for (std::uintptr_t i = 0; i < node->cards.size(); ++i) {
    if (std::strcmp(node->cards.at(i).address.data(), address) != 0) continue;
    memfd_create(("card" + std::to_string(i)).c_str(), 0);
    return Answer(i + 1, handle, i + 1);
  }
  return kNotFound;
}

int nvmlDeviceGetName(std::uintptr_t handle, char* name, unsigned size) {
  return AnswerText(handle, name, size, InstanceOf(handle) ? "Stand-in MIG 1g" : "Stand-in GPU");
}

int nvmlDeviceGetUUID(std::uintptr_t handle, char* uuid, unsigned size) {
  const std::string card = std::to_string(handle % 256 - 1);
  return AnswerText(handle, uuid, size,
                    InstanceOf(handle) ? "MIG-" + card + "-" + std::to_string(InstanceOf(handle))
                                       : "GPU-" + card);
}

int nvmlDeviceGetMinorNumber(std::uintptr_t handle, void* minor) {
  return Answer(handle, minor, CardOf(handle).minor);
}

int nvmlDeviceGetPersistenceMode(std::uintptr_t handle, void* mode) {
  return Answer(handle, mode, node->is_persistent);
}

int nvmlDeviceGetUtilizationRates(std::uintptr_t handle, void* rates) {
  const Card& card = CardOf(handle);
  return Answer(handle, rates, std::array{card.percent, card.percent / 2}, card.instances == 0);
}

int nvmlDeviceGetMemoryInfo_v2(std::uintptr_t handle, void* memory) {
  if (Get<std::uint32_t>(memory, 0) != 0x02000028) return 25;
  const std::uint64_t used = static_cast<std::uint64_t>(CardOf(handle).mebibytes) << 20;
  const std::uint64_t total = (InstanceOf(handle) ? 10ULL : 80ULL) << 30;
  const std::array<std::uint64_t, 5> words{0x02000028, total, 7, total - used - 7, used};
  return Answer(handle, memory, words);
}

int nvmlDeviceGetTotalEnergyConsumption(std::uintptr_t handle, void* millijoules) {
  const Card& card = CardOf(handle);
  return Answer(handle, millijoules, static_cast<std::uint64_t>(Seconds() * card.watts * 1000),
                card.has_counter != 0);
}

int nvmlDeviceGetPowerUsage(std::uintptr_t handle, void* milliwatts) {
  return Answer(handle, milliwatts, CardOf(handle).watts * 1000);
}

// This is the older of the function's two names, so that the reader has to look for both.
int nvmlDeviceGetCurrentClocksThrottleReasons(std::uintptr_t handle, void* reasons) {
  return Answer(handle, reasons, static_cast<std::uint64_t>(CardOf(handle).reasons));
}

int nvmlDeviceGetComputeRunningProcesses_v3(std::uintptr_t handle, void* count, void* processes) {
  const Card& card = CardOf(handle);
  for (std::size_t i = 0; i < 2; ++i) {
    Put(processes, 24 * i, card.pid + static_cast<int>(i));
    Put(processes, 24 * i + 8, std::uint64_t{1} << (30 + i));
  }
  return Answer(handle, count, card.pid != 0 ? 2 : 0);
}

int nvmlDeviceGetMigMode(std::uintptr_t handle, void* current, void* pending) {
  Put(pending, 0, 1);
  return Answer(handle, current, CardOf(handle).instances > 0 ? 1 : 0);
}

int nvmlDeviceGetMaxMigDeviceCount(std::uintptr_t handle, void* count) {
  return Answer(handle, count, 7);
}

int nvmlDeviceGetMigDeviceHandleByIndex(std::uintptr_t handle, int index, void* instance) {
  if (index >= CardOf(handle).instances) return kNotFound;
  return Answer(handle, instance, handle + std::uintptr_t{256} * (index + 1));
}

int nvmlDeviceGetGpuInstanceId(std::uintptr_t handle, void* id) {
  return Answer(handle, id, InstanceOf(handle) + 6);
}

int nvmlGpmQueryDeviceSupport(std::uintptr_t handle, void* support) {
  if (Get<std::uint32_t>(support, 0) != 1) return 25;
  return Answer(handle, support, std::array{1, CardOf(handle).has_gpm});
}

int nvmlGpmSampleAlloc(void* sample) {
  static std::array<GpmSample, 128> samples;
  static std::size_t used = 0;
  Put(sample, 0, reinterpret_cast<std::uintptr_t>(&samples.at(used++)));
  return 0;
}

int nvmlGpmSampleGet(std::uintptr_t handle, void* sample) {
  return Answer(handle, sample, GpmSample{Seconds(), CardOf(handle).percent});
}

// Instance 7 is as busy as the card, and the others are idle.
int nvmlGpmMigSampleGet(std::uintptr_t handle, unsigned instance, void* sample) {
  return Answer(handle, sample, GpmSample{Seconds(), instance == 7 ? CardOf(handle).percent : 0});
}

// Each metric is the busy percentage less twice the metric's id. FP32 (12) is not supported.
int nvmlGpmMetricsGet(void* query) {
  if (Get<std::uint32_t>(query, 0) != 1) return 25;
  const auto* first = Get<const GpmSample*>(query, 8);
  const auto* second = Get<const GpmSample*>(query, 16);
  if (second->time - first->time <= 0.1) return 2;
  for (std::size_t i = 0; i < Get<std::uint32_t>(query, 4); ++i) {
    const std::size_t metric = 24 + 40 * i;
    const int id = Get<int>(query, metric);
    Put(query, metric + 4, id == 12 ? kNotSupported : 0);
    Put(query, metric + 8, second->percent > 0 ? second->percent - 2.0 * id : 0.0);
  }
  // The real library may touch all of the array that its header declares.
  Put(query, 24 + 40 * 333 - 8, std::uint64_t{0});
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
