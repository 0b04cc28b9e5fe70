// The storage for each thread's modes.
#include "core/modes.h"

namespace glass {

Modes& modes() {
  static constinit thread_local Modes current;
  return current;
}

}  // namespace glass
