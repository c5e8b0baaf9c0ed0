#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include <absl/status/statusor.h>

#include "daemon/sampling/banks.h"
#include "daemon/sampling/measurement.h"

namespace rooflined {

// Means nothing to the sampler.
enum class MeasurementId : std::uint64_t {};

// Counts what sessions ask for, beside the always-on plan. It knows nothing of who asks. The banks
// must have been read before.
class Measuring {
 public:
  explicit Measuring(Banks& banks) : banks_(banks) {}

  // The turns in which the events would fit beside the other measurements now. Each event is in
  // every turn that has room for it, so one turn means that no rotation is needed.
  absl::StatusOr<std::vector<Turn>> Plan(const Order& order) const;

  // Returns why any of the turn's events is not being counted everywhere. It fails if none is.
  absl::StatusOr<std::map<std::size_t, Fault>> Open(MeasurementId id, Order order, Turn turn);
  Counts Read(MeasurementId id);
  // Follows a Read. After a failure the turn before goes on.
  absl::Status Switch(MeasurementId id, Turn turn);
  void Close(MeasurementId id);

  // Data Fabric sets that take turns on MSRs switch only when they are read, so this must then be
  // called far more often than sweeps come.
  bool wants_ticks() const { return !Alternating().empty(); }
  void Tick() { banks_.Sample(Alternating()); }

 private:
  absl::Status CheckRoom(const Measurement& measurement, const Turn& turn,
                         const std::vector<Station*>& stations) const;
  absl::Status Refusal(const Measurement& measurement, const Turn& turn) const;
  std::optional<Fault> FaultOf(const Measurement& measurement, std::size_t event, SocketId socket,
                               bool& counts_somewhere) const;
  void Start(Measurement& measurement, Turn turn);
  std::vector<Station*> Alternating() const;

  Banks& banks_;
  std::map<MeasurementId, Measurement> measurements_;
};

}  // namespace rooflined
