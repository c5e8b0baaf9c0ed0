#pragma once

#include <string>
#include <vector>

#include "rooflined/v1/job.pb.h"

// What a job's report says, in the terminal and on a page alike. All of the text is printable.
namespace rooflined::ctl {

struct Fact {
  std::string name, text;
};

// Such as "4711_3 (ocean) on 16 nodes".
std::string TitleOf(const v1::JobRecord& job);
// A sentence on how long it ran, how it ended and where. At the end of its script a job is still
// running, but its reader would not call it that.
std::string StoryOf(const v1::JobRecord& job, bool at_end_of_script = false);
// Its user, account and comment.
std::vector<Fact> OwnerFacts(const v1::JobRecord& job);
// The nodes that are missing, and the record's notes.
std::vector<Fact> GapFacts(const v1::JobRecord& job);

// The verdict, or why there is none, and then the figures behind it.
std::vector<Fact> VerdictFacts(const v1::JobRecord& job);
// How the work fell on cores and nodes.
std::vector<Fact> BalanceFacts(const v1::JobRecord& job);

struct FigureLine {
  const char* name;
  const v1::Figure* figure;
  const char* unit;
  // Null for a ratio.
  const char* rate_unit = nullptr;

  // With their marks. The bound is empty where there is none.
  std::string Total() const;
  std::string Rate() const;
  std::string Bound() const;
  // Each begins with the mark that it explains, and a blank.
  std::vector<std::string> Notes() const;
};

std::vector<FigureLine> FigureLines(const v1::JobRecord& job);

}  // namespace rooflined::ctl
