#include "runtime/job.hpp"

#include <utility>

#include "runtime/pool.hpp"

namespace bosket {

constexpr std::chrono::milliseconds report_interval{100};

Job::Job(JobOptions options)
    : options_(std::move(options)),
      outer_(std::exchange(this_thread, {.job = this})),
      next_report_(std::chrono::steady_clock::now() + report_interval) {}

Job::~Job() {
  dismiss(team_);
  this_thread = outer_;
}

void budget_threads(double bytes_each) {
  Job& job = *this_thread.job;
  int& threads = job.options_.threads;
  if (this_thread.depth > 0 || threads == 1 || bytes_each * threads < 1e8) return;
  const double affordable = job.options_.memory_limit() / 2 / bytes_each;
  if (affordable >= threads) return;
  dismiss(job.team_);
  threads = std::max(static_cast<int>(affordable), 1);
}

void checkpoint() {
  Job& job = *this_thread.job;
  if (job.stopped_.load(std::memory_order_relaxed)) throw Job::Stopped();
  if (this_thread.number != 0) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < job.next_report_) return;
  job.next_report_ = now + report_interval;
  job.options_.monitor(job.stage_ ? job.stage_->progress() : Progress());
}

Stage::Stage(const char* name, Index total) : name_(name), total_(total) {
  if (this_thread.number == 0 && !this_thread.job->stage_)
    (shown_by_ = this_thread.job)->stage_ = this;
}

Stage::~Stage() {
  if (shown_by_) shown_by_->stage_ = nullptr;
}

}  // namespace bosket
