#include "daemon/rpc/pace.h"

#include <gtest/gtest.h>

namespace rooflined {
namespace {

using namespace std::chrono_literals;

TEST(PaceTest, TheNextCallWaitsForWhatCouldNot) {
  Pace pace(/*exempt=*/false);
  pace.RunNow([] { std::this_thread::sleep_for(450ms); });
  const auto asked = std::chrono::steady_clock::now();
  // Five times as long, less the two seconds that a user may save up.
  EXPECT_GE(pace.Run(std::chrono::steady_clock::now) - asked, 250ms);
}

}  // namespace
}  // namespace rooflined
