#include "base/job.hpp"

#include <utility>

namespace bosket {
namespace {

constexpr std::chrono::milliseconds report_interval{100};

thread_local Job* active = nullptr;
thread_local bool owns_active = false;

}  // namespace

Job::Job(int threads, Monitor monitor)
    : threads_(threads),
      monitor_(std::move(monitor)),
      outer_(std::exchange(active, this)),
      owned_outer_(std::exchange(owns_active, true)),
      next_report_(std::chrono::steady_clock::now() + report_interval) {}

Job::~Job() {
  active = outer_;
  owns_active = owned_outer_;
}

Job& Job::current() { return *active; }

void Job::assist(Job* job) { active = job; }

void checkpoint() {
  Job& job = *active;
  if (job.stopped_.load(std::memory_order_relaxed)) throw Job::Stopped();
  if (!owns_active) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < job.next_report_) return;
  job.next_report_ = now + report_interval;
  job.monitor_(job.stage_ ? job.stage_->progress() : Progress());
}

Stage::Stage(const char* name, Index total) : name_(name), total_(total) {
  if (owns_active && !active->stage_) {
    shown_by_ = active;
    shown_by_->stage_ = this;
  }
}

Stage::~Stage() {
  if (shown_by_) shown_by_->stage_ = nullptr;
}

}  // namespace bosket
