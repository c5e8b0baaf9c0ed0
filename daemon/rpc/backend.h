#pragma once

#include "daemon/jobs/settings.h"

namespace rooflined {

class Accounting;
class Desk;
class Sampler;

// What the services answer from. It outlives them.
struct Backend {
  Sampler& sampler;
  Accounting& accounting;
  Desk& desk;
  const JobSettings& job_settings;
};

}  // namespace rooflined
