#include "daemon/store/stored_run.h"

namespace rooflined {

bool RunFilter::Matches(RunKey key, const v1::JobRecord& record) const {
  return key >= since && key < before && (!job_id || job_id == record.job_id()) &&
         (!run || run == record.run()) && (!uid || (record.has_uid() && uid == record.uid())) &&
         (!account || account == record.details().account()) && (!state || state == record.state());
}

}  // namespace rooflined
