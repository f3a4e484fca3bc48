// A job's Team has a seat for each thread that it may use. A thread opens its loops in its own
// seat, and idle ones steal tasks from the outermost open loop that they find, without a lock.
// Workers are woken only while tasks are left and nobody is looking, and go back to the pool when
// none turn up.
//
// A thread that waits for its loop steals only from within that loop (leapfrogging: Wagner and
// Calder 1993). So its stack holds one chain of nested tasks, as in a serial run, and scratch space
// by thread is as safe as it would be there.
#include "runtime/pool.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/mask.hpp"
#include "runtime/buffer.hpp"
#include "runtime/system.hpp"

namespace bosket {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
constexpr auto relaxed = std::memory_order_relaxed;

// Iterative methods start a loop every few hundred microseconds, and waking a thread takes tens of
// them, so an idle thread spins for this long before it sleeps.
constexpr auto spin_time = 300us;

struct alignas(cache_line) TaskRange {
  std::atomic<Index> next;
  Index end;
};

// It outlives its loops, so that a thief may look at it at any time. The rest is valid while the
// thief is counted in `helpers` and the loop is open.
struct LoopSlot {
  std::atomic<int> helpers = 0;
  std::atomic<LoopSlot*> parent = nullptr;
  const Tasks* tasks;
  std::span<TaskRange> ranges;
};

namespace {

struct Worker {
  std::atomic<bool> called = false;
  std::condition_variable wake;
};

// Never destroyed, and its threads are never joined: at exit that could deadlock.
struct Pool {
  std::mutex mutex;
  std::deque<std::pair<std::shared_ptr<Team>, int>> requests;  // a team and a seat in it
  std::vector<Worker*> idle;  // the last, whose cache is warmest, is called first
  int workers = 0;
  int demand = 0;  // the workers' seats in all teams

  void serve();
};

Pool* pool = (after_fork([] { pool = new Pool; }), new Pool);

}  // namespace

class Team : public std::enable_shared_from_this<Team> {
 public:
  explicit Team(Job& job) : job_(job), seats_(thread_count()), vacancies_(thread_count() - 1) {
    for (int number = thread_count() - 1; number > 0; --number) vacant_.push_back(number);
    const std::lock_guard lock(pool->mutex);
    pool->demand += vacancies_;
  }

  void dismiss() {
    dismissed_ = true;
    const std::lock_guard lock(pool->mutex);
    pool->demand -= std::ssize(seats_) - 1;
    std::erase_if(pool->requests, [&](const auto& request) { return request.first.get() == this; });
  }

  static bool has_idle_threads() {
    const Team* team = this_thread.job->team_.get();
    return team ? team->searching_ + team->vacancies_ + team->waiting_ > 0 : thread_count() > 1;
  }

  static void run(const Tasks& tasks) {
    Job& job = *this_thread.job;
    if (job.options_.overlap) return measure(tasks, *job.options_.overlap);
    if (!job.team_) job.team_ = std::make_shared<Team>(job);
    job.team_->fork_join(tasks);
    if (!job.stopped_) return;
    if (this_thread.depth > 0) throw Job::Stopped();
    std::rethrow_exception(job.error_);
  }

  // A worker's stay. Returns whether it ended with the job, and not for lack of work.
  bool stay(int number) {
    this_thread = {.number = number};
    for (auto deadline = Clock::now() + spin_time; !dismissed_ && Clock::now() < deadline;) {
      steal(searching_) ? void(deadline = Clock::now() + spin_time) : std::this_thread::yield();
    }
    std::unique_lock lock(pool->mutex);
    vacant_.push_back(number);
    ++vacancies_;
    --searching_;
    lock.unlock();
    recruit_if_needed();
    return dismissed_;
  }

 private:
  struct alignas(cache_line) Seat {
    std::atomic<Mask> open = 0;  // by depth, the loops that may have tasks left
    std::mutex mutex;
    std::condition_variable joined;
    LoopSlot slots[max_nesting];
  };

  static void measure(const Tasks& tasks, double& overlap) {
    double total = 0, longest = 0;
    ++this_thread.depth;
    for (Index task = 0; task < tasks.count; ++task) {
      checkpoint();
      const auto [start, before] = std::pair(Clock::now(), overlap);
      tasks.run(tasks.body, task);
      const double span = (Clock::now() - start) / 1.0s - (overlap - before);
      total += span;
      longest = std::max(longest, span);
    }
    --this_thread.depth;
    overlap += total - longest;
  }

  void fork_join(const Tasks& tasks) {
    const int depth = this_thread.depth;
    const Index count =
        tasks.affinity && depth == 0 ? std::min(std::ssize(seats_), tasks.count) : 1;
    TaskRange only;
    std::vector<TaskRange> several(count > 1 ? count : 0);
    Seat& seat = seats_[this_thread.number];
    LoopSlot& slot = seat.slots[depth];
    slot.tasks = &tasks;
    slot.ranges = count > 1 ? several : std::span(&only, 1);
    slot.parent.store(this_thread.loop, relaxed);
    for (Index at = 0; at < count; ++at) {
      slot.ranges[at].next.store(tasks.count * at / count, relaxed);
      slot.ranges[at].end = tasks.count * (at + 1) / count;
    }
    seat.open |= bit(depth);
    work(seat, depth);
    if (slot.helpers == 0) return;

    ++waiting_;
    for (auto deadline = Clock::now() + spin_time; slot.helpers > 0;) {
      if (steal(waiting_, &slot)) {
        deadline = Clock::now() + spin_time;
      } else if (Clock::now() < deadline) {
        std::this_thread::yield();
      } else {
        guarded(checkpoint);
        std::unique_lock lock(seat.mutex);
        const auto nap =
            std::clamp<Clock::duration>((Clock::now() - deadline) / 4, spin_time, 10ms);
        seat.joined.wait_for(lock, nap, [&] { return slot.helpers == 0; });
      }
    }
    --waiting_;
  }

  // Runs tasks of an open loop until none is left, and closes it.
  void work(Seat& seat, int depth) {
    LoopSlot& slot = seat.slots[depth];
    const int number = this_thread.number;
    const ThreadState outer = std::exchange(this_thread, {&job_, number, depth + 1, &slot});
    guarded([&] {
      for (std::size_t turn = 0; turn < slot.ranges.size(); ++turn) {
        auto& [next, end] = slot.ranges[(number + turn) % slot.ranges.size()];
        for (Index task; next.load(relaxed) < end && (task = next.fetch_add(1, relaxed)) < end;) {
          if (slot.ranges.size() == 1 && task + 1 == end) seat.open &= ~bit(depth);
          // Each thread wakes two at most, so their number doubles with each latency of waking.
          const Index seated = std::ssize(seats_) - vacancies_;
          const Index unclaimed =
              slot.ranges.size() > 1 ? slot.tasks->count - seated : end - task - 1 - searching_;
          for (Index more = std::min<Index>(unclaimed, 2); more > 0 && vacancies_ > 0; --more)
            recruit();
          if (task + 1 == end && &seat != &seats_[number] && searching_ == 0) recruit_if_needed();
          checkpoint();
          slot.tasks->run(slot.tasks->body, task);
        }
      }
    });
    this_thread = outer;
    seat.open &= ~bit(depth);
  }

  // Helps with one loop, which lies `within` the given one. The caller counts among the `idle`.
  bool steal(std::atomic<int>& idle, const LoopSlot* within = nullptr) {
    const int least_depth = within ? this_thread.depth + 1 : 0;
    for (std::size_t turn = 1; turn < seats_.size() && least_depth < max_nesting; ++turn) {
      Seat& seat = seats_[(this_thread.number + turn) % seats_.size()];
      const Mask open = seat.open.load(relaxed) >> least_depth << least_depth;
      if (!open) continue;
      const int depth = lowest(open);
      LoopSlot& slot = seat.slots[depth];
      const auto eligible = [&] {
        const LoopSlot* above = &slot;
        for (int up = depth; within && above && up >= least_depth; --up)
          above = above->parent.load(relaxed);
        return !within || above == within;
      };
      if (!eligible()) continue;
      ++slot.helpers;
      const bool joins = (seat.open & bit(depth)) && eligible();
      if (joins) {
        --idle;
        work(seat, depth);
        ++idle;
      }
      if (--slot.helpers == 0) {
        const std::lock_guard lock(seat.mutex);
        seat.joined.notify_one();
      }
      if (joins) return true;
    }
    return false;
  }

  // For a worker that stops searching: a loop that opened meanwhile may have counted on it.
  void recruit_if_needed() {
    const auto is_open = [](const Seat& seat) { return seat.open != 0; };
    if (vacancies_ > 0 && std::ranges::any_of(seats_, is_open)) recruit();
  }

  // Asks the pool for one more worker. It grows to what the teams together ask for, but beyond the
  // machine's cores only for a team that is larger by itself.
  void recruit() {
    static const int cores = std::thread::hardware_concurrency();
    const std::lock_guard lock(pool->mutex);
    if (vacant_.empty() || dismissed_) return;
    pool->requests.emplace_back(shared_from_this(), vacant_.back());
    vacant_.pop_back();
    --vacancies_;
    ++searching_;
    if (!pool->idle.empty()) {
      pool->idle.back()->called = true;
      pool->idle.back()->wake.notify_one();
      pool->idle.pop_back();
    } else if (pool->workers < std::min(pool->demand, std::max<int>(cores, seats_.size()) - 1)) {
      try {
        std::thread(&Pool::serve, pool).detach();
        ++pool->workers;
      } catch (const std::system_error&) {
        // At the system's limit of threads, those that exist do all the tasks.
      }
    }
  }

  // Keeps the first exception of all threads. The others then meet Job::Stopped.
  template <class Step>
  void guarded(Step step) noexcept {
    try {
      step();
    } catch (...) {
      if (!job_.stopped_.exchange(true)) job_.error_ = std::current_exception();
    }
  }

  Job& job_;  // alive while a loop is open
  std::vector<Seat> seats_;
  std::vector<int> vacant_;  // under the pool's mutex
  std::atomic<int> vacancies_;
  std::atomic<int> searching_ = 0;  // workers that look for a task, or are on their way
  std::atomic<int> waiting_ = 0;    // threads whose own loop has no task left
  std::atomic<bool> dismissed_ = false;
};

void Pool::serve() {
  Worker self;
  for (bool expects_more = false;;) {
    std::unique_lock lock(mutex);
    while (requests.empty()) {
      self.called = false;
      idle.push_back(&self);
      lock.unlock();
      const auto deadline = Clock::now() + std::exchange(expects_more, false) * spin_time;
      while (!self.called && Clock::now() < deadline) std::this_thread::yield();
      lock.lock();
      self.wake.wait(lock, [&] { return self.called.load(); });
    }
    const auto [team, number] = std::move(requests.front());
    requests.pop_front();
    lock.unlock();
    expects_more = team->stay(number);
  }
}

void run_tasks(const Tasks& tasks) {
  if (tasks.count > 1 && thread_count() > 1 && this_thread.depth < max_nesting)
    return Team::run(tasks);
  for (Index task = 0; task < tasks.count; ++task) {
    checkpoint();
    tasks.run(tasks.body, task);
  }
}

bool has_idle_threads() { return Team::has_idle_threads(); }

void dismiss(std::shared_ptr<Team>& team) {
  if (team) std::exchange(team, nullptr)->dismiss();
}

}  // namespace bosket
