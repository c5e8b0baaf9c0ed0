#include <cstdlib>

#include <gtest/gtest.h>

#include "tests/simulation/history.h"

namespace rooflined::test {
namespace {

constexpr int kTurns = 80;

unsigned Seeds() {
  const char* wanted = secure_getenv("ROOFLINED_TEST_SEEDS");
  return wanted == nullptr ? 300 : static_cast<unsigned>(std::stoul(wanted));
}

using SimulationTest = testing::TestWithParam<unsigned>;
INSTANTIATE_TEST_SUITE_P(Seed, SimulationTest, testing::Range(0U, Seeds()));

TEST_P(SimulationTest, KeepsEveryInvariant) {
  History history(GetParam());
  history.Play(kTurns);
  EXPECT_TRUE(!HasFailure() && history.exact_figures() > 50) << history.log();
}

TEST(ReplayTest, ASeedGivesTheSameHistoryAndTheSameRecords) {
  const auto play = [](unsigned seed) {
    History history(seed);
    history.Play(kTurns);
    return history.log();
  };
  for (unsigned seed = 0; seed < 3; ++seed) EXPECT_EQ(play(seed), play(seed));
  EXPECT_NE(play(0), play(9));
}

}  // namespace
}  // namespace rooflined::test
