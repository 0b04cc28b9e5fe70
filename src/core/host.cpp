// The host of a plain C++ program: no lock, no objects of its own, and warnings on stderr.
#include "core/host.h"

#include <cstdio>

#include "core/error.h"

namespace glass {

Host host = {
    .pin = [](const RefCounted&) {},
    .unpin = [](void*) {},
    .holds_lock = [] { return false; },
    .unlock = []() -> void* { return nullptr; },
    .relock = [](void*) {},
    .current_line = []() -> LineId { return 0; },
    .describe_line = [](LineId) -> std::string { return "an unknown line"; },
    .warn = [](const std::string& text) { std::fprintf(stderr, "warning: %s\n", text.c_str()); },
    .check_interrupt = [] {},
    .find_routine = [](const char* library, const char* name) -> void* {
      fail(ErrorKind::NotImplemented, "{} comes from {}, which needs Python", name, library);
    },
};

}  // namespace glass
