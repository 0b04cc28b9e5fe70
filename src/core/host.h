// What the library asks of the language that embeds it. The Python bindings fill these in; the
// defaults suit a plain C++ program.
#pragma once

#include <cstdint>
#include <string>

namespace glass {

class RefCounted;

// A line of the user's program, interned by the host. Zero is "unknown".
using LineId = uint32_t;

struct Host {
  // See Note [One object for life].
  void (*pin)(const RefCounted& object);
  void (*unpin)(void* host_object);

  // The lock that keeps the host's other threads from running. `unlock` returns what `relock`
  // needs.
  bool (*holds_lock)();
  void* (*unlock)();
  void (*relock)(void* token);

  LineId (*current_line)();
  std::string (*describe_line)(LineId line);  // as file:line

  void (*warn)(const std::string& message);
  // Throws if the user has asked the program to stop.
  void (*check_interrupt)();

  // The address of a C function that one of SciPy's Cython modules exports, such as "dgetrf" in
  // "scipy.linalg.cython_lapack". It throws if there is none.
  void* (*find_routine)(const char* library, const char* name);
};

extern Host host;

}  // namespace glass
