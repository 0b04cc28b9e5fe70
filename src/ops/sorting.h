// Ordering chooses among elements as `max` does, so its gradients are the same.
#pragma once

#include "ops/extremes.h"  // IWYU pragma: export
