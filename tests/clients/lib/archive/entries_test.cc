#include "clients/lib/archive/entries.h"

#include <gtest/gtest.h>

#include "tests/support/files.h"

namespace rooflined::test {
namespace {

TEST(ArchiveEntriesTest, AnotherSpellingOfARecordsNameIsNoSecondRecord) {
  const TemporaryDirectory archive;
  for (const char* name : {"4711.20260301T143000Z.json", "4711.20260301T143000Z..json",
                           "4711.20260301T142960Z.json", "4711.20260229T143000Z.json"})
    archive.Write(std::string("1000/") + name, "{}");

  const std::vector<ctl::Entry> entries = ctl::ListEntries(archive.path()).value();
  ASSERT_EQ(entries.size(), 1);
  EXPECT_EQ(entries[0].job_id, 4711);
  EXPECT_EQ(entries[0].start_unix_seconds, 1772375400);
}

}  // namespace
}  // namespace rooflined::test
