#include "daemon/events/planner.h"

#include <gmock/gmock.h>

#include "daemon/events/catalogue.h"

namespace rooflined {
namespace {

using Placements = std::vector<Placement>;

// FLOPs, the DRAM-fill weight and the micro-ops, in the catalogue's own order.
Placements PlanCore(Microarchitecture generation, CounterMask free,
                    Placements current = {{}, {}, {}}) {
  std::vector<Demand> demands;
  for (const EventSet& set : CatalogueFor(generation).sets) {
    if (set.unit != Unit::kCore || !set.needs_counters()) continue;
    demands.push_back({&set, current.at(demands.size())});
  }
  return Plan(demands, free);
}

using enum Microarchitecture;

TEST(PlannerTest, EverythingFitsSixCounters) {
  EXPECT_EQ(PlanCore(kZen4, 0b111111), (Placements{{4}, {3, 2}, {1, 0}}));
  EXPECT_EQ(PlanCore(kZen5, 0b111111), (Placements{{4}, {3}, {2, 1}}));
}

TEST(PlannerTest, OnlyZen4LosesASetToTheWatchdog) {
  EXPECT_EQ(PlanCore(kZen4, 0b111110), (Placements{{4}, {3, 2}, {}}));
  EXPECT_EQ(PlanCore(kZen5, 0b111110), (Placements{{4}, {3}, {2, 1}}));
}

TEST(PlannerTest, APairStartsOnAnEvenCounter) {
  EXPECT_EQ(PlanCore(kZen5, 0b011110)[0], Placement{2});
  EXPECT_EQ(PlanCore(kZen5, 0b100110), (Placements{{}, {5}, {2, 1}}));
}

TEST(PlannerTest, ASetThatCountsStaysWhereItIs) {
  EXPECT_EQ(PlanCore(kZen5, 0b111000, {{0}, {2}, {}}), (Placements{{0}, {2}, {5, 4}}));
}

TEST(PlannerTest, FlopsDisplaceTheLowestPriorityFirst) {
  EXPECT_EQ(PlanCore(kZen4, 0, {{}, {3, 2}, {1, 0}}), (Placements{{0}, {3, 2}, {}}));
}

TEST(PlannerTest, ADisplacedSetMovesIfItCan) {
  EXPECT_EQ(PlanCore(kZen5, 0b100001, {{}, {3}, {2, 1}}), (Placements{{0}, {3}, {5, 2}}));
}

TEST(PlannerTest, NeverUsesACounterTwiceOrOneThatIsNotFree) {
  for (const auto generation : {kZen4, kZen5}) {
    for (CounterMask free = 0; free < 64; ++free) {
      const Placements plan = PlanCore(generation, free);
      CounterMask left = free;
      for (std::size_t i = 0; i < plan.size(); ++i) {
        const CounterMask counters = CountersOf(CatalogueFor(generation).sets[i], plan[i]);
        EXPECT_EQ(left & counters, counters) << free;
        left &= ~counters;
      }
      const bool has_pair = (free & 3) == 3 || (free & 12) == 12 || (free & 48) == 48;
      EXPECT_EQ(!plan[0].empty(), has_pair) << free;
    }
  }
}

}  // namespace
}  // namespace rooflined
