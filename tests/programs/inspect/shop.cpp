// SPDX-License-Identifier: GPL-2.0-or-later
// A threaded server that knows nothing of memlab. It answers each line of its input with one line.

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

struct Session {
   virtual ~Session() = default;
   Session* next = nullptr;
   char* cart = nullptr;
};

struct Shop {
   long n_sessions = 0;
   Session* sessions = nullptr;
};

Shop shop;
static char* volatile copied_text;
static std::atomic<long> faults;
static std::atomic<long> signals;
static std::atomic<long> rounds;

static void open_sessions(long count)
{
   for (long i = 0; i < count; i++) {
      auto* session = new Session;
      session->cart = static_cast<char*>(calloc(1, 1000)); // the cart
      snprintf(session->cart, 1000, "card %d", 4000 * 1234);
      session->next = shop.sessions;
      shop.sessions = session;
      shop.n_sessions++;
   }
}

static void close_sessions(long count)
{
   for (; count > 0 && shop.sessions; count--) {
      Session* session = shop.sessions;
      shop.sessions = session->next;
      free(session->cart);
      delete session;
   }
}

static void lose_blocks(long count)
{
   for (long i = 0; i < count; i++)
      memset(malloc(1336), 0, 1336); // NOLINT(clang-analyzer-unix.Malloc)
}

// The only pointer to this block lies in much shared memory.
static void share(long megabytes)
{
   size_t size = megabytes << 20;
   void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
   memset(memory, 1, size);
   static_cast<void**>(memory)[size / 16] = calloc(1, 7000);
}

static void wipe_stack()
{
   volatile char area[16 << 10];
   for (auto& byte : area)
      byte = 0;
}

static void* end_at_once(void* /*unused*/)
{
   return nullptr;
}

static void* churn(void* seed_as_pointer)
{
   auto seed = static_cast<unsigned>(reinterpret_cast<size_t>(seed_as_pointer));
   unsigned char* blocks[64] = {};
   for (;; rounds++) {
      for (int i = 0; i < 2000; i++) {
         unsigned slot = rand_r(&seed) % 64;
         faults += blocks[slot] && (blocks[slot][0] != slot || blocks[slot][15] != slot);
         free(blocks[slot]);
         size_t size = 16 + rand_r(&seed) % 900;
         blocks[slot] = static_cast<unsigned char*>(memset(malloc(size), static_cast<int>(slot), size));
      }
      pthread_t brief;
      pthread_create(&brief, nullptr, end_at_once, nullptr);
      pthread_join(brief, nullptr);
      faults += usleep(2000) != 0;
   }
}

static void start_churning(long n_threads)
{
   // Only the first thread takes the signal, so that no sleep is cut short by it.
   sigset_t blocked;
   sigemptyset(&blocked);
   sigaddset(&blocked, SIGRTMIN + 1);
   pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
   for (long i = 0; i < n_threads; i++) {
      pthread_t thread;
      pthread_create(&thread, nullptr, churn, reinterpret_cast<void*>(i));
   }
   pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
}

static long fork_sleeper()
{
   pid_t child = fork();
   if (child == 0)
      for (prctl(PR_SET_PDEATHSIG, SIGKILL);;)
         pause();
   return child;
}

// Counts the ways to malloc that do not lead into libc: the program's own slot, and a new look-up.
static long count_hooks()
{
   long count = 0;
   for (void* function : {reinterpret_cast<void*>(&malloc), dlsym(RTLD_DEFAULT, "malloc")}) {
      Dl_info where;
      count += !dladdr(function, &where) || !strstr(where.dli_fname, "libc.so");
   }
   return count;
}

// qemu leaves the list of mappings and the thread pointer out of its core files.
static long describe_self()
{
   std::ofstream("maps") << std::ifstream("/proc/self/maps").rdbuf();
   return reinterpret_cast<long>(__builtin_thread_pointer());
}

static long obey(const std::string& verb, const char* argument)
{
   long number = strtol(argument, nullptr, 10);
   if (verb == "open")
      open_sessions(number);
   else if (verb == "close")
      close_sessions(number);
   else if (verb == "lose")
      lose_blocks(number);
   else if (verb == "share")
      share(number);
   else if (verb == "churn")
      start_churning(number);
   else if (verb == "copy")
      copied_text = strdup("libc calls malloc itself"); // the copy
   else if (verb == "load")
      return dlopen(argument, RTLD_LAZY) != nullptr;
   else if (verb == "setuid")
      return setuid(number);
   else if (verb == "fork")
      return fork_sleeper();
   else if (verb == "describe")
      return describe_self();
   else if (verb == "abort")
      abort();
   return verb == "hooks" ? count_hooks()
                          : (verb == "signals"       ? signals
                                  : verb == "rounds" ? rounds
                                                     : faults)
                               .load();
}

int main()
{
   signal(SIGRTMIN + 1, [](int) { signals++; });
   prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
   for (char line[4096]; fgets(line, sizeof line, stdin);) {
      line[strcspn(line, "\n")] = '\0';
      size_t length = strcspn(line, " ");
      long answer = obey(std::string(line, length), line + length + (line[length] != '\0'));
      wipe_stack();
      printf("%ld\n", answer);
      fflush(stdout);
   }
   return ferror(stdin);
}
