// A small thread pool. Unlike OpenMP it needs no run-time library, and it keeps working, in
// parallel, in a forked child.
#include "base/parallel.hpp"

#include <unistd.h>

#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

namespace bosket {
namespace {

using namespace std::chrono_literals;

thread_local int own_number = 0;
thread_local bool inside_loop = false;

// Iterative methods start a loop every few hundred microseconds, and waking a sleeping thread
// takes tens of them, so a thread waits awake for a moment first.
template <class Condition>
void spin_briefly_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + 300us;
  while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

class Loop {
 public:
  Loop(Index tasks, int shares, void (*run)(const void*, Index), const void* body)
      : shares_(shares), run_(run), body_(body) {
    for (int at = 0; at < shares; ++at) {
      shares_[at].next.store(tasks * at / shares, std::memory_order_relaxed);
      shares_[at].end = tasks * (at + 1) / shares;
    }
  }

  Job& job = Job::current();

  void work() {
    guarded([this] {
      for (std::size_t turn = 0; turn < shares_.size(); ++turn) {
        auto& [next, end] = shares_[(own_number + turn) % shares_.size()];
        for (Index task; (task = next.fetch_add(1, std::memory_order_relaxed)) < end;) {
          checkpoint();
          run_(body_, task);
        }
      }
    });
  }

  // Runs `step` and keeps the first exception of all threads. The others then meet Job::Stopped.
  template <class Step>
  void guarded(Step step) noexcept {
    try {
      step();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
      job.stop();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  struct alignas(64) Share {
    std::atomic<Index> next;
    Index end;
  };

  Buffer<Share> shares_;
  void (*run_)(const void*, Index);
  const void* body_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

// The workers of one calling thread, so that concurrent callers never wait for each other.
class Team {
 public:
  ~Team() {
    announce(nullptr, /*threads=*/dismissed);
    for (std::thread& worker : workers_) worker.join();
  }

  // A forked child inherits this object but none of its threads.
  bool inherited() const { return process_ != getpid(); }

  void run(Loop& loop, int threads) {
    hire(threads - 1);
    announce(&loop, threads);
    loop.work();

    std::unique_lock lock(mutex_);
    loop_ = nullptr;  // workers that wake late stay out
    lock.unlock();
    const auto idle = [this] { return busy_ == 0; };
    spin_briefly_until(idle);
    while (!idle()) {
      loop.guarded(checkpoint);
      lock.lock();
      finished_.wait_for(lock, 20ms, idle);
      lock.unlock();
    }
  }

 private:
  static constexpr int dismissed = -1;

  void hire(int workers) {
    try {
      while (std::ssize(workers_) < workers) {
        workers_.emplace_back(&Team::serve, this, static_cast<int>(workers_.size()) + 1);
      }
    } catch (const std::system_error&) {
      // At the system's limit of threads, those that exist do all the tasks.
    }
  }

  void announce(Loop* loop, int threads) {
    {
      std::lock_guard lock(mutex_);
      loop_ = loop;
      threads_ = threads;
    }
    ++round_;
    {
      std::lock_guard lock(sleep_);
    }
    started_.notify_all();
  }

  void serve(int number) {
    own_number = number;
    inside_loop = true;
    for (std::uint64_t seen = 0;;) {
      const auto announced = [&] { return round_ != seen; };
      spin_briefly_until(announced);
      if (!announced()) {
        std::unique_lock lock(sleep_);
        started_.wait(lock, announced);
      }
      seen = round_;

      std::unique_lock lock(mutex_);
      if (threads_ == dismissed) return;
      Loop* loop = loop_;
      if (!loop || number >= threads_) continue;
      ++busy_;
      lock.unlock();
      Job::assist(&loop->job);
      loop->work();
      lock.lock();
      if (--busy_ == 0) finished_.notify_one();
    }
  }

  pid_t process_ = getpid();
  std::vector<std::thread> workers_;

  std::mutex sleep_;
  std::condition_variable started_;
  std::atomic<std::uint64_t> round_ = 0;

  std::mutex mutex_;  // guards loop_, threads_ and changes of busy_
  std::condition_variable finished_;
  Loop* loop_ = nullptr;
  int threads_ = 0;
  std::atomic<int> busy_ = 0;
};

Team& own_team() {
  struct DeleteUnlessInherited {
    void operator()(Team* team) const {
      if (!team->inherited()) delete team;
    }
  };
  thread_local std::unique_ptr<Team, DeleteUnlessInherited> team;
  if (!team || team->inherited()) team.reset(new Team);
  return *team;
}

}  // namespace

int thread_count() { return inside_loop ? 1 : Job::current().threads(); }

int thread_number() { return own_number; }

void detail::run_tasks(Index tasks, Dealing dealing, void (*run)(const void*, Index),
                       const void* body) {
  const int threads = static_cast<int>(std::min<Index>(thread_count(), tasks));
  if (threads <= 1) {
    for (Index task = 0; task < tasks; ++task) {
      checkpoint();
      run(body, task);
    }
    return;
  }
  Loop loop(tasks, dealing == Dealing::shares ? threads : 1, run, body);
  Team& team = own_team();
  inside_loop = true;
  team.run(loop, threads);
  inside_loop = false;
  loop.rethrow();
}

}  // namespace bosket
