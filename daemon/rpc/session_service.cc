#include "daemon/rpc/session_service.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "daemon/rpc/grpc_status.h"
#include "daemon/rpc/pace.h"
#include "daemon/rpc/session_proto.h"
#include "daemon/rpc/session_request.h"
#include "daemon/rpc/to_proto.h"
#include "rooflined/v1/session_service.grpc.pb.h"

namespace rooflined {
namespace {

using SessionWriter = grpc::ServerWriter<v1::OpenSessionResponse>;

// gRPC's synchronous API has no way to wait for a cancellation.
constexpr Duration kLookForCancellation = std::chrono::milliseconds(100);

// It does not tell whether another user has such a one.
grpc::Status NotFound(absl::string_view what, std::uint64_t id) {
  return {grpc::StatusCode::NOT_FOUND,
          absl::StrCat("you have no ", what, " ", id, "; if it has ended, its stream says why")};
}

// A grant lasts no longer than the stream that serves it.
class Serving {
 public:
  Serving(Desk& desk, Pace& pace, Grant& grant, grpc::ServerContext& context)
      : desk_(desk), pace_(pace), grant_(grant) {
    grant_.OnStall([&context] { context.TryCancel(); });
  }
  Serving(const Serving&) = delete;
  Serving& operator=(const Serving&) = delete;

  ~Serving() {
    grant_.OnStall(nullptr);
    pace_.RunNow([&] { desk_.End(grant_, v1::ENDING_CLIENT_GONE); });
    desk_.Forget(grant_);
  }

 private:
  Desk& desk_;
  Pace& pace_;
  Grant& grant_;
};

class SessionService final : public v1::SessionService::Service {
 public:
  SessionService(const Backend& backend, uid_t caller)
      : sampler_(backend.sampler),
        desk_(backend.desk),
        caller_(caller),
        sees_all_(backend.job_settings.IsPrivileged(caller)),
        pace_(/*exempt=*/caller == 0) {}

  grpc::Status ListEvents(grpc::ServerContext* /*context*/,
                          const v1::ListEventsRequest* /*request*/,
                          v1::ListEventsResponse* response) override {
    const auto snapshot = sampler_.Latest();
    if (!snapshot) return ToGrpc(StoppingError());
    *response = rooflined::ListEvents(snapshot->machine->processor.microarchitecture);
    return grpc::Status::OK;
  }

  grpc::Status PlanSession(grpc::ServerContext* /*context*/, const v1::PlanSessionRequest* request,
                           v1::PlanSessionResponse* response) override {
    const auto asked = Examine(*request, caller_, desk_, sampler_);
    if (!asked.ok()) return ToGrpc(asked.status());
    absl::StatusOr<std::vector<Turn>> turns;
    const auto plan = [&](Measuring& measuring) { turns = measuring.Plan(asked->order); };
    if (!pace_.Run([&] { return sampler_.Measure(plan); })) return ToGrpc(StoppingError());
    if (!turns.ok()) return ToGrpc(turns.status());
    for (const Turn& turn : *turns) {
      v1::Turn& out = *response->add_turns();
      for (const std::size_t event : turn)
        out.add_events(static_cast<std::uint32_t>(asked->places[event]));
    }
    response->set_socket_wide_refusal(std::string(asked->socket_wide.message()));
    return grpc::Status::OK;
  }

  grpc::Status OpenSession(grpc::ServerContext* context, const v1::OpenSessionRequest* request,
                           SessionWriter* writer) override {
    const auto asked = Examine(*request, caller_, desk_, sampler_);
    if (!asked.ok()) return ToGrpc(asked.status());
    const auto opened =
        pace_.Run([&] { return desk_.Open(asked->terms, asked->order, asked->turn); });
    if (!opened.ok()) return ToGrpc(opened.status());
    Grant& grant = **opened;
    const Serving serving(desk_, pace_, grant, *context);

    v1::OpenSessionResponse response;
    *response.mutable_opened()->mutable_session() = ToSession(grant);
    response.mutable_opened()->set_simulated(sampler_.Latest()->machine->simulated);
    for (const auto& [event, fault] : grant.session()->faults()) {
      (*response.mutable_opened()->mutable_faults())[static_cast<std::uint32_t>(event)] =
          ToProto(fault);
    }
    if (!writer->Write(response) || !Stream(*asked, grant, *context, *writer)) {
      return grpc::Status::CANCELLED;
    }
    *response.mutable_ended() = EndOf(grant);
    writer->Write(response);
    return grpc::Status::OK;
  }

  grpc::Status ReadSession(grpc::ServerContext* /*context*/, const v1::ReadSessionRequest* request,
                           v1::ReadSessionResponse* response) override {
    const auto grant = Find(request->id());
    if (!grant || grant->session() == nullptr) return NotFound("session", request->id());
    std::optional<Turn> next;
    if (request->has_next_turn()) {
      const auto turn = FromProto(request->next_turn(), grant->session()->order().events.size());
      if (!turn.ok()) return ToGrpc(turn.status());
      next = *turn;
    }
    grant->Renew(sampler_.Now());
    absl::Status refusal;
    const auto stretch = pace_.Run([&] { return grant->session()->Read(next, refusal); });
    if (!stretch) return NotFound("session", request->id());
    *response->mutable_reading() = ReadingOf(*grant, *stretch);
    response->set_turn_refusal(std::string(refusal.message()));
    return grpc::Status::OK;
  }

  grpc::Status CloseSession(grpc::ServerContext* /*context*/,
                            const v1::CloseSessionRequest* request,
                            v1::CloseSessionResponse* response) override {
    const auto grant = Find(request->id());
    if (!grant || grant->session() == nullptr) return NotFound("session", request->id());
    pace_.RunNow([&] { desk_.End(*grant, v1::ENDING_CLOSED); });
    desk_.Forget(*grant);
    *response->mutable_ended() = EndOf(*grant);
    return grpc::Status::OK;
  }

  grpc::Status ListSessions(grpc::ServerContext* /*context*/,
                            const v1::ListSessionsRequest* /*request*/,
                            v1::ListSessionsResponse* response) override {
    for (const auto& grant : desk_.InForce()) {
      if (grant->session() != nullptr && MaySee(*grant))
        *response->add_sessions() = ToSession(*grant);
    }
    return grpc::Status::OK;
  }

  grpc::Status Borrow(grpc::ServerContext* context, const v1::BorrowRequest* request,
                      grpc::ServerWriter<v1::BorrowResponse>* writer) override {
    const auto terms = Examine(*request, caller_, desk_, sampler_);
    if (!terms.ok()) return ToGrpc(terms.status());
    const auto lent = pace_.Run([&] { return desk_.Lend(*terms); });
    if (!lent.ok()) return ToGrpc(lent.status());
    Grant& grant = **lent;
    const Serving serving(desk_, pace_, grant, *context);

    v1::BorrowResponse response;
    *response.mutable_loan() = ToLoan(grant);
    for (writer->Write(response); !context->IsCancelled();) {
      const auto ending = grant.AwaitEnd(kLookForCancellation);
      if (!ending) continue;
      response.set_ending(*ending);
      writer->Write(response);
      return grpc::Status::OK;
    }
    return grpc::Status::CANCELLED;
  }

  grpc::Status ReturnLoan(grpc::ServerContext* /*context*/, const v1::ReturnLoanRequest* request,
                          v1::ReturnLoanResponse* /*response*/) override {
    const auto grant = Find(request->id());
    if (!grant || grant->session() != nullptr) return NotFound("loan", request->id());
    if (!grant->terms().lease) {
      return {grpc::StatusCode::FAILED_PRECONDITION,
              "a job's constraint asks for this loan; it ends with the job"};
    }
    pace_.RunNow([&] { desk_.End(*grant, v1::ENDING_CLOSED); });
    desk_.Forget(*grant);
    return grpc::Status::OK;
  }

  grpc::Status ListLoans(grpc::ServerContext* /*context*/, const v1::ListLoansRequest* /*request*/,
                         v1::ListLoansResponse* response) override {
    for (const auto& grant : desk_.InForce()) {
      if (grant->session() != nullptr) continue;
      v1::Loan& loan = *response->add_loans() = ToLoan(*grant);
      if (MaySee(*grant)) continue;
      loan.clear_uid();
      loan.clear_job_id();
    }
    return grpc::Status::OK;
  }

  grpc::Status RenewLease(grpc::ServerContext* /*context*/, const v1::RenewLeaseRequest* request,
                          v1::RenewLeaseResponse* /*response*/) override {
    const auto grant = Find(request->id());
    // Nothing would end an inherited loan whose job is over.
    if (!grant || grant->terms().inherited) return NotFound("session or loan", request->id());
    grant->Renew(sampler_.Now());
    return grpc::Status::OK;
  }

 private:
  bool MaySee(Grant& grant) const { return sees_all_ || grant.terms().caller.uid == caller_; }

  std::shared_ptr<Grant> Find(std::uint64_t id) {
    auto grant = desk_.FindInForce(id);
    return grant && (caller_ == 0 || grant->terms().caller.uid == caller_) ? grant : nullptr;
  }

  // Sends the readings. Returns whether the session ended before its client went.
  bool Stream(const SessionRequest& asked, Grant& grant, grpc::ServerContext& context,
              SessionWriter& writer) {
    Session& session = *grant.session();
    std::shared_ptr<const Counts> sent = session.Whole().from;
    const auto send = [&](const std::shared_ptr<const Counts>& counts) {
      v1::OpenSessionResponse response;
      *response.mutable_reading() = ReadingOf(grant, {std::exchange(sent, counts), counts});
      return writer.Write(response);
    };
    const Duration period = asked.period.value_or(asked.duration);
    const Instant end = session.start() + asked.duration;
    Instant due = std::min(session.start() + period, end);
    while (!grant.AwaitEnd(std::min(due - sampler_.Now(), kLookForCancellation))) {
      if (context.IsCancelled()) return false;
      if (sampler_.Now() >= end) {
        pace_.RunNow([&] { desk_.End(grant, v1::ENDING_COMPLETED); });
      } else if (sampler_.Now() >= due) {
        const auto counts = pace_.Run([&] { return session.Peek(); });
        if (counts && !send(counts)) return false;
        // A reading that is late stands for the periods that were missed.
        due = std::min(due + ((sampler_.Now() - due) / period + 1) * period, end);
      }
    }
    return !asked.period || session.Whole().to == sent || send(session.Whole().to);
  }

  v1::Reading ReadingOf(const Grant& grant, const Stretch& stretch) const {
    return ToReading(stretch, grant.session()->order(), /*whole_joules=*/caller_ != 0);
  }

  v1::SessionEnded EndOf(Grant& grant) const {
    v1::SessionEnded ended;
    ended.set_ending(*grant.AwaitEnd({}));
    *ended.mutable_totals() = ReadingOf(grant, grant.session()->Whole());
    *ended.mutable_unread() = ReadingOf(grant, grant.session()->Unread());
    return ended;
  }

  Sampler& sampler_;
  Desk& desk_;
  const uid_t caller_;
  const bool sees_all_;
  Pace pace_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeSessionService(const Backend& backend, uid_t caller) {
  return std::make_unique<SessionService>(backend, caller);
}

}  // namespace rooflined
