#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "daemon/counters/route.h"
#include "daemon/host/time.h"

namespace rooflined {

// What a site knows better than the hardware tells. One image serves several CPU models.
struct ModelSettings {
  std::string model;
  // For one socket.
  std::optional<double> memory_peak_bytes_per_second;
  // Takes the base clock's place in the peak FLOP/s.
  std::optional<double> peak_clock_hertz;
};

// Null where none is for this processor. A name matches as CPUID or the `model` label spells it.
const ModelSettings* FindModel(const std::vector<ModelSettings>& models,
                               const Processor& processor);

struct SamplingSettings {
  Duration interval = std::chrono::seconds(5);
  // Unset chooses a route for each unit.
  std::optional<Access> access;
  bool per_cpu_totals = false;
  std::vector<ModelSettings> models;
};

}  // namespace rooflined
