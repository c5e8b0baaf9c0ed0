#include "daemon/sessions/rights.h"

#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <iterator>
#include <set>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "daemon/host/cpu_list.h"
#include "daemon/host/system_error.h"
#include "daemon/jobs/cgroup_names.h"

namespace rooflined {
namespace {

constexpr absl::string_view kWiderRights =
    "a job that has the whole node (--exclusive), or membership of the daemon's sessions.group";

bool IsMember(uid_t uid, gid_t group) {
  passwd entry{};
  passwd* user = nullptr;
  std::vector<char> strings(1 << 16);
  getpwuid_r(uid, &entry, strings.data(), strings.size(), &user);
  if (user == nullptr) return false;
  // Linux's NGROUPS_MAX.
  int count = 1 << 16;
  std::vector<gid_t> groups(count);
  if (getgrouplist(user->pw_name, user->pw_gid, groups.data(), &count) < 0) return false;
  groups.resize(count);
  return std::ranges::count(groups, group) > 0;
}

// What the caller's jobs have, or one of them.
struct Held {
  std::vector<CpuId> cpus;
  bool whole_node = false;
};

Held HeldBy(const Caller& caller, const std::string& job_id, const std::vector<ListedRun>& runs) {
  Held held;
  for (const ListedRun& run : runs) {
    const bool theirs = run.uid == caller.uid || (caller.trusted && !job_id.empty());
    if (!theirs || (!job_id.empty() && run.job_id != job_id)) continue;
    held.cpus.insert(held.cpus.end(), run.own_cpus.begin(), run.own_cpus.end());
    held.whole_node = held.whole_node || run.has_whole_node;
  }
  std::ranges::sort(held.cpus);
  return held;
}

std::vector<CpuId> Without(const std::vector<CpuId>& cpus, const std::vector<CpuId>& others) {
  std::vector<CpuId> rest;
  std::ranges::set_difference(cpus, others, std::back_inserter(rest));
  return rest;
}

absl::StatusOr<std::vector<CpuId>> CpusOfList(const std::string& list, const Machine& machine) {
  auto cpus = ParseCpuList(list);
  if (!cpus.ok()) return absl::InvalidArgumentError(cpus.status().message());
  const std::vector<CpuId> unknown = Without(*cpus, machine.cpus);
  if (!cpus->empty() && unknown.empty()) return cpus;
  return absl::InvalidArgumentError(
      absl::StrCat(unknown.empty() ? "the list of CPUs is empty"
                                   : "this node has no online CPU " + FormatCpuList(unknown),
                   "; choose from ", FormatCpuList(machine.cpus)));
}

absl::StatusOr<std::vector<CpuId>> CpusOfSockets(const std::vector<SocketId>& ids,
                                                 const Machine& machine) {
  std::set<CpuId> cpus;
  for (const SocketId id : ids) {
    const auto socket = std::ranges::find(machine.sockets, id, &Socket::id);
    if (socket == machine.sockets.end()) {
      const auto number = [](std::string* out, const Socket& each) {
        absl::StrAppend(out, Number(each.id));
      };
      return absl::InvalidArgumentError(absl::StrCat("this node has no socket ", Number(id),
                                                     "; choose from ",
                                                     absl::StrJoin(machine.sockets, ", ", number)));
    }
    cpus.insert(socket->cpus.begin(), socket->cpus.end());
  }
  return std::vector(cpus.begin(), cpus.end());
}

absl::StatusOr<std::vector<CpuId>> CpusOf(const Caller& caller, const Wish& wish,
                                          const Machine& machine,
                                          const std::vector<ListedRun>& runs) {
  if (!wish.cpus.empty() + !wish.sockets.empty() + !wish.job_id.empty() > 1) {
    return absl::InvalidArgumentError(
        "the scope has CPUs, sockets or a job; give only one of them");
  }
  if (!wish.cpus.empty()) return CpusOfList(wish.cpus, machine);
  if (!wish.sockets.empty()) return CpusOfSockets(wish.sockets, machine);
  if (wish.job_id.empty() && caller.trusted) return machine.cpus;
  if (!wish.job_id.empty()) ROOFLINED_RETURN_IF_ERROR(CheckJobId(wish.job_id, /*or_sluid=*/true));
  return HeldBy(caller, wish.job_id, runs).cpus;
}

}  // namespace

Caller Identify(uid_t uid, const SessionSettings& settings) {
  return {uid, uid == 0 || settings.open_to_everyone ||
                   (settings.group && IsMember(uid, *settings.group))};
}

absl::StatusOr<Scope> Resolve(const Caller& caller, const Wish& wish, const Machine& machine,
                              const std::vector<ListedRun>& runs) {
  auto cpus = CpusOf(caller, wish, machine, runs);
  if (!cpus.ok()) return cpus.status();
  Scope scope{.cpus = *std::move(cpus), .job_id = wish.job_id};
  ROOFLINED_RETURN_IF_ERROR(CheckRights(caller, scope, runs));
  if (caller.trusted) return scope;
  for (const ListedRun& run : runs) {
    const bool covers = run.has_whole_node || Without(scope.cpus, run.own_cpus).empty();
    if (run.uid == caller.uid && covers) scope.job_id = run.job_id;
  }
  return scope;
}

Scope Widen(Scope scope, const Machine& machine) {
  for (const Socket& socket : machine.sockets) {
    if (Without(socket.cpus, scope.cpus).size() < socket.cpus.size()) {
      scope.sockets.push_back(socket.id);
    }
  }
  return scope;
}

absl::Status CheckRights(const Caller& caller, const Scope& scope,
                         const std::vector<ListedRun>& runs) {
  if (caller.trusted && scope.job_id.empty()) return absl::OkStatus();
  const Held held = HeldBy(caller, scope.job_id, runs);
  if (held.whole_node) return absl::OkStatus();
  if (held.cpus.empty()) {
    return absl::PermissionDeniedError(absl::StrCat(
        "uid ", caller.uid, " has no running job", scope.job_id.empty() ? "" : " ", scope.job_id,
        " with CPUs of its own on this node; measure from inside a job, or ask the operators for "
        "the daemon's sessions.group (on a workstation, sessions.open_to_everyone)"));
  }
  if (const std::vector<CpuId> others = Without(scope.cpus, held.cpus); !others.empty()) {
    return absl::PermissionDeniedError(
        absl::StrCat("CPU ", FormatCpuList(others), " is not your job's; choose from ",
                     FormatCpuList(held.cpus), ". More needs ", kWiderRights));
  }
  if (scope.sockets.empty() || caller.trusted) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("the counters of memory, L3 and energy show what other jobs do, so they need ",
                   kWiderRights));
}

std::string FindConstraint(absl::string_view expression, const std::vector<std::string>& wanted) {
  for (const absl::string_view token : absl::StrSplit(expression, absl::ByAnyChar("&|,[]()* "))) {
    for (const std::string& name : wanted) {
      if (absl::EqualsIgnoreCase(token, name)) return name;
    }
  }
  return "";
}

}  // namespace rooflined
